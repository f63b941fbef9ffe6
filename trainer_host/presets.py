"""The presets for a chair: data that sets the task, the learner and, in the simulator, the backup rule."""

from typing import Any, NamedTuple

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
    rule: RuleName


PRESETS = {
    "fast": Preset(task={}, settings={}, rule="corridor"),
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

    @property
    def request(self) -> "Request":
        """Without whatever a subclass adds."""
        return Request(self.preset, self.learner, self.seed, self.task, self.settings)


class Plan(Record):
    """A request worked out in full. A run keeps it, so a later release's presets do not change the run."""

    request: Request
    task: Task
    settings: Settings


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise UserError(f"There is no preset `{name}`. Use one of: {', '.join(PRESETS)}.")
    return PRESETS[name]


def make_plan(request: Request, source: str, route: str = DEFAULT_ROUTE) -> Plan:
    check_learner(request.learner)
    preset = find_preset(request.preset)
    task = validate(merge(preset.task, request.task, {"route": route}), Task, f"{source}, [task]")
    return Plan(
        request,
        task,
        preset_settings(request.preset, preset.settings, request.settings, source=f"{source}, [settings]"),
    )
