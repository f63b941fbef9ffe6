"""The small actors that a search tries: one vector of weights each, optionally on top of an actor to start from."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from pi_app.errors import UserError
from trainer_host.learning.actor import NetworkActor
from trainer_host.learning.interface import Float32s
from trainer_host.learning.model import Model
from trainer_host.learning.onnx_graph import INPUT, OUTPUT, Graph
from trainer_host.learning.settings import Settings

MOST_WEIGHTS = 1000
CHECK_DIGITS = 10**6

Vectors = NDArray[np.float64]


class Family:
    """All the actors of one shape. Their logits are added to those of `base`, so a search begins by acting like it."""

    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int) -> None:
        self.model = Model(settings.actor, observation_shape, actions)
        self.sharpness = settings.sharpness
        self.base = b""
        if (size := len(self.first_weights(np.random.default_rng(0)))) > MOST_WEIGHTS:
            raise UserError(
                f"This actor has {size:,} weights, and a search takes at most {MOST_WEIGHTS:,}."
                " Use `bdpi`, or make `actor.hidden` or the observation smaller."
            )

    def first_weights(self, rng: np.random.Generator) -> Vectors:
        """With a last layer of zeros."""
        parts = list(self.model.network.init(rng).values())
        return np.concatenate(
            [part.ravel() * (index < len(parts) - 2) for index, part in enumerate(parts)], dtype=float
        )

    def start_from(self, actor: bytes) -> None:
        shape, actions = self.model.observation_shape, self.model.actions
        try:
            ends_in_softmax = onnx.load_model_from_string(actor).graph.node[-1].op_type == "Softmax"
            answer = _open(actor).run([OUTPUT], {INPUT: np.zeros((1, *shape), np.float32)})[0]
        except Exception:  # onnxruntime's errors have no common base.
            answer = None
        if answer is None or not ends_in_softmax or answer.shape != (1, actions):
            raise UserError(
                "`start_from` is not an actor for this task. Give an ONNX file that was trained on the same."
            )
        self.base = actor

    def member(self, weights: Vectors, serial: int, scenario: int | None = None) -> "Candidate":
        """The version ends in a checksum of the weights, so no other actor's episode can be taken for this one's."""
        check = zlib.crc32(np.round(weights, 3).astype("<f4").tobytes(), zlib.crc32(self.base)) % CHECK_DIGITS
        return Candidate(self, weights, serial * CHECK_DIGITS + check, scenario)


@dataclass(frozen=True, eq=False)
class Candidate:
    family: Family
    weights: Vectors
    version: int
    scenario: int | None  # A simulator gives the same luck to candidates that have the same.
    takes_over: Literal["episode"] = "episode"

    def probabilities(self, observations: Float32s) -> Float32s:
        return np.asarray(self._session.run([OUTPUT], {INPUT: observations})[0])

    def to_onnx(self, metadata: dict[str, str]) -> bytes:
        family, graph = self.family, Graph()
        logits = NetworkActor(family.model, self.weights, family.sharpness, self.version).add_logits(graph)
        if family.base:
            logits = graph.node("Add", logits, graph.adopt(family.base))
        return graph.model(logits, family.model.observation_shape, family.model.actions, metadata)

    @cached_property
    def _session(self) -> onnxruntime.InferenceSession:
        return _open(self.to_onnx({}))


def _open(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
