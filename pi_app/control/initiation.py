"""Which option may follow which (thesis equation 4.1). That alone is the memory of a policy over options."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from pi_app.records import START, check_options


def allowed_after(options: Sequence[tuple[str, Collection[str] | None]]) -> dict[str, NDArray[np.bool_]]:
    """From each option's name and those that it may follow: a mask over the options, for each name and START."""
    check_options(options)
    return {
        ended: np.array([after is None or ended in after for _, after in options])
        for ended in (START, *(name for name, _ in options))
    }
