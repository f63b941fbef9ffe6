"""How the actor, the advice and the action mask become one choice, on the Pi and the host alike."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def mix(actor: ArrayLike, advice: ArrayLike, mask: ArrayLike) -> NDArray[np.float64]:
    """Policy shaping (thesis equation 5.1) over the allowed actions, along the last axis."""
    # The floor keeps a choice when the actor and the advice rule out each other's favourites.
    weights = (np.multiply(actor, advice, dtype=np.float64) + 1e-30) * np.asarray(mask)
    mixed: NDArray[np.float64] = weights / weights.sum(axis=-1, keepdims=True)
    return mixed


def choose(probabilities: NDArray[np.float64], rng: np.random.Generator | None) -> int:
    """Draw an action, or with no generator take the likeliest."""
    if rng is None:
        return int(probabilities.argmax())
    cumulative = probabilities.cumsum()
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))
