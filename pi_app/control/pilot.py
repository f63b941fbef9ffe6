"""Chooses each step's action: the hand's, or the actor's with the advice mixed in (thesis §5.5.3)."""

from typing import NamedTuple

import numpy as np

from pi_app.control.actor import OnnxActor
from pi_app.control.mixing import choose, mix
from pi_app.control.observation import Observation
from pi_app.records import Chooser


class Decision(NamedTuple):
    """What there is to go on when a step is due."""

    observation: Observation
    actor: OnnxActor | None
    explores: bool
    by_hand: int | None


class Choice(NamedTuple):
    action: int
    by: Chooser = "actor"
    probabilities: tuple[float, ...] = ()


def decide(decision: Decision, rng: np.random.Generator) -> Choice:
    if decision.by_hand is not None:
        return Choice(decision.by_hand, "person")
    features, advice, mask, _ = decision.observation
    learned = decision.actor.probabilities(features) if decision.actor else None
    if learned is not None and not (np.isfinite(learned).all() and learned.min() >= 0):
        learned = None
    probabilities = mix(1.0 if learned is None else learned, advice, mask)
    action = choose(probabilities, rng if decision.explores else None)
    return Choice(action, "advice" if learned is None else "actor", tuple(probabilities.tolist()))
