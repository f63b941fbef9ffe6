"""One run of a Gymnasium task, as `gym` and `study` describe it."""

from typing import TYPE_CHECKING, Annotated, Any

from msgspec import Meta

from pi_app.records import Count, Record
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
    target: float | None = None  # it has learned when the mean of its last MEAN_OF returns reaches this

    def agent(self) -> "BDPI":
        from trainer_host.agent import BDPI

        env = make_env(self.env, **self.env_options)
        return BDPI(env, self.seed, self.preset, self.advice, settings=self.settings, learner=self.learner)
