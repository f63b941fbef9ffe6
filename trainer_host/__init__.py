"""The trainer: learning, the run store, the link's server and the simulator."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainer_host.agent import BDPI

__all__ = ["BDPI"]


def __getattr__(name: str) -> Any:
    """`BDPI` brings JAX with it, so it loads on first use."""
    if name == "BDPI":
        return pkgutil.resolve_name("trainer_host.agent:BDPI")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
