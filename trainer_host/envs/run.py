"""One run of a Gymnasium task, as `gym` and `study` describe it."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pi_app.records import Count, Record
from trainer_host.envs.options import Env, Oois, with_options
from trainer_host.envs.spaces import make_env

if TYPE_CHECKING:
    from trainer_host.agent import BDPI

MEAN_OF = 20  # episodes in the mean that is set against a target


class GymRun(Record):
    env: str
    steps: Annotated[int, Meta(ge=1)]
    seed: Count = 0
    preset: str = "fast"
    learner: str = "bdpi"
    settings: dict[str, Any] = {}
    env_options: dict[str, Any] = {}
    advice: tuple[float, ...] | None = None
    episodes: Annotated[int, Meta(ge=1)] | None = None  # stop here, if `steps` has not come first
    target: float | None = None  # it has learned when the mean of its last `mean_of` returns reaches this
    mean_of: Annotated[int, Meta(ge=1, le=10_000)] = MEAN_OF
    options: Annotated[int, Meta(ge=0, le=64)] | None = None  # how many; by default the task's own, if it has any
    oois: Oois = "designed"
    start_from: str | None = None

    def task(self) -> Env:
        return with_options(make_env(self.env, **self.env_options), self.options, self.oois, self.seed)

    def agent(self) -> "BDPI":
        from trainer_host.agent import BDPI

        details: dict[str, Any] = {"settings": self.settings, "learner": self.learner, "start_from": self.start_from}
        return BDPI(self.task(), self.seed, self.preset, self.advice, **details)
