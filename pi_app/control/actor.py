"""An ONNX actor, checked before it drives."""

import hashlib
from typing import TypeVar

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from pi_app.control.model_limits import open_bounded
from pi_app.control.observation import observation_size
from pi_app.records import ActorCard, Record, Setup, Task

ACTOR_FORMAT = 1
CARD_KEY = "wheelchair_rl"
MAX_ACTOR_BYTES = 4 << 20

R = TypeVar("R", bound=Record)


class ActorRefused(ValueError):
    """Why an actor may not drive."""


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def probe_observation(size: int) -> NDArray[np.float32]:
    return np.array(np.sin(np.arange(size) * 1.7), np.float32)


class OnnxActor:
    def __init__(self, model: bytes, digest: str, probing: onnxruntime.RunOptions | None = None) -> None:
        """Raises ActorRefused unless it is whole and gives the trainer's answer on the probe."""
        if len(model) > MAX_ACTOR_BYTES:
            raise ActorRefused(f"it has {len(model)} bytes, and the limit is {MAX_ACTOR_BYTES}")
        if digest_of(model) != digest:
            raise ActorRefused("its digest is wrong, so it was damaged")
        self.model, self.digest = model, digest
        try:
            self._session = open_bounded(model)
            card = self._session.get_modelmeta().custom_metadata_map.get(CARD_KEY, "null")
            self.card = msgspec.json.decode(card, type=ActorCard)
            answer = self.probe(probing)
        except Exception as error:  # onnxruntime's errors have no common base.
            raise ActorRefused(f"it is not an actor for this chair: {str(error)[:300]}") from None
        if self.card.format != ACTOR_FORMAT:
            raise ActorRefused(f"it has format {self.card.format}, and this chair reads format {ACTOR_FORMAT}")
        if not answer.shape == (len(self.card.probe),) == (self.card.task.choices,):
            raise ActorRefused("it does not give one probability for each action")
        if not (np.allclose(answer, self.card.probe, atol=1e-3) and abs(answer.sum() - 1) < 1e-3):
            raise ActorRefused("its output on the probe is not the trainer's")

    def probe(self, options: onnxruntime.RunOptions | None = None) -> NDArray[np.float32]:
        return self.probabilities(probe_observation(observation_size(self.card.task)), options)

    def probabilities(
        self, observation: NDArray[np.float32], options: onnxruntime.RunOptions | None = None
    ) -> NDArray[np.float32]:
        probabilities: NDArray[np.float32] = self._session.run(
            ["probabilities"], {"observation": observation[None]}, options
        )[0][0]
        return probabilities

    def check_fit(self, task: Task, setup: Setup) -> None:
        """Raises ActorRefused, naming the field, if it was trained for another task or another camera."""
        _refuse_difference("task", self.card.task, task, ignored=("route", "episode_steps"))
        _refuse_difference("camera", self.card.setup.camera, setup.camera, ignored=("latency_s",))
        _refuse_difference("setup", self.card.setup, setup, ignored=("camera", "motion"))


def _refuse_difference(name: str, trained: R, here: R, ignored: tuple[str, ...]) -> None:
    for field in trained.__struct_fields__:
        if field not in ignored and getattr(trained, field) != getattr(here, field):
            theirs, ours = (msgspec.json.encode(getattr(record, field)).decode()[:300] for record in (trained, here))
            raise ActorRefused(f"it was trained with `{name}.{field}` {theirs}, and this chair has {ours}")
