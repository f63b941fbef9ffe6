"""Writing an actor for the chair: the network, and the card that says what it is for."""

import msgspec

from pi_app.control.actor import ACTOR_FORMAT, CARD_KEY, probe_observation
from pi_app.control.observation import observation_size
from pi_app.records import ActorCard, Setup, Task
from trainer_host.learning.interface import Actor


def export_actor(actor: Actor, task: Task, setup: Setup) -> bytes:
    probe = actor.probabilities(probe_observation(observation_size(task))[None])[0].clip(0, 1)
    card = ActorCard(ACTOR_FORMAT, actor.version, actor.takes_over, task, setup, tuple(probe.tolist()))
    return actor.to_onnx({CARD_KEY: msgspec.json.encode(card).decode()})
