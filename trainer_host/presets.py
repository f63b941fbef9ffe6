"""The presets for a chair: data that sets the task, the learner and, in the simulator, the backup rule."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from pi_app.control.backup import RuleName
from pi_app.errors import UserError
from pi_app.files import validate
from pi_app.records import DEFAULT_ROUTE, Count, Record, Task
from trainer_host.learning.driver import check_learner
from trainer_host.learning.settings import Settings, merge, preset_settings

Table = dict[str, Any]


class Preset(NamedTuple):
    task: Table  # changes to the default task
    settings: Table  # changes to the learner's preset of the same name
    shaping: Table
    rule: RuleName


class Shaping(Record):
    """How presses become the learner's rewards. Reported returns are never shaped."""

    levels: bool = False  # pay the presses so far on every step
    goal: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # paid for a press of "goal"
    optimism: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # what floor that is seen and not yet driven is hoped to add


PRESETS = {
    "fast": Preset(
        task={},
        settings={
            "critic": {
                "kind": "places",
                "learning_rate": 0.01,
                "adam_epsilon": 1e-4,
                "weight_decay": 1e-4,
                "gradient_steps": 3,
            },
            "actor": {
                "kind": "arrows",
                "learning_rate": 0.015,
                "adam_epsilon": 1e-5,
                "weight_decay": 1e-5,
                "gradient_steps": 2,
            },
            "critics": 4,
            "updates_per_step": 1.0,
            "start_steps": 195,
            "batch": 96,
            "critic_rate": 0.7,
            "actor_rate": 0.3,
            "discount": 0.98,
            "return_steps": 8,
            "reward_scale": 0.02,
            "pursue": "fitted",
            "advice": "acting only",
            "actor_loss": "cross-entropy",
            "sharpness": 1.0,
        },
        shaping={"levels": True, "goal": 20.0, "optimism": 9.0},
        rule="corridor",
    ),
    "thesis": Preset(
        task={
            "actions": [
                {"name": "left", "x": -0.8, "y": 0},
                {"name": "right", "x": 0.8, "y": 0},
                {"name": "forward", "x": 0, "y": 0.8},
                {"name": "slow", "x": 0, "y": 0.4},
            ],
            "observation": "readings",
            "advice": [0.2, 0.2, 0.4, 0.2],
        },
        settings={},
        shaping={},
        rule="thesis",
    ),
}


class Request(Record):
    """What a person asks of a run: a preset, and tables of changes to it."""

    preset: str = "fast"
    learner: str = "bdpi"
    seed: Count = 0
    task: Table = {}
    settings: Table = {}
    shaping: Table = {}

    @property
    def request(self) -> "Request":
        """Without whatever a subclass adds."""
        return Request(self.preset, self.learner, self.seed, self.task, self.settings, self.shaping)


class Plan(Record):
    """A request worked out in full. A run keeps it, so a later release's presets do not change the run."""

    request: Request
    task: Task
    settings: Settings
    shaping: Shaping


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise UserError(f"There is no preset `{name}`. Use one of: {', '.join(PRESETS)}.")
    return PRESETS[name]


def make_plan(request: Request, source: str, route: str = DEFAULT_ROUTE) -> Plan:
    try:
        check_learner(request.learner)
        preset = find_preset(request.preset)
    except UserError as error:
        raise UserError(f"{source}: {error}") from None
    task = validate(merge(preset.task, request.task, {"route": route}), Task, f"{source}, [task]")
    settings = preset_settings(request.preset, preset.settings, request.settings, source=f"{source}, [settings]")
    if task.observation != "place" and {settings.critic.kind, settings.actor.kind} & {"places", "arrows"}:
        raise UserError(
            f'{source}: without the `place` observation, set `kind = "dense"` for the critic and the actor.'
        )
    return Plan(
        request, task, settings, validate(merge(preset.shaping, request.shaping), Shaping, f"{source}, [shaping]")
    )
