"""The presets for a chair: data that sets the task, the learner and, in the simulator, the backup rule."""

from typing import Annotated, Any, NamedTuple

from msgspec import Meta

from pi_app.control.backup import RuleName
from pi_app.control.observation import observation_size
from pi_app.errors import UserError
from pi_app.files import validate
from pi_app.records import DEFAULT_ROUTE, Count, Record, Task
from trainer_host.learning.driver import SEARCHES, check_learner
from trainer_host.learning.settings import SEARCH_SHARPNESS, Settings, check_low_dimensional, merge, preset_settings

Table = dict[str, Any]

NETWORKS_FOR = {"place": ("places", "arrows"), "room": ("shared",), "readings": ()}  # beside `dense`


class Preset(NamedTuple):
    task: Table  # changes to the default task
    settings: Table  # changes to the learner's preset of the same name
    shaping: Table
    rule: RuleName
    roaming: Table = {}  # changes to all three tables for a task that rewards itself
    errand: Table = {}  # and for one with options


class Shaping(Record):
    """How presses become the learner's rewards. Reported returns are never shaped."""

    levels: bool = False  # pay the presses so far on every step
    goal: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # paid for a press of "goal"
    optimism: Annotated[float, Meta(ge=0, le=1000)] = 0.0  # what floor that is seen and not yet driven is hoped to add


_UNSHAPED = {"levels": False, "goal": 0.0, "optimism": 0.0}
_CHOOSER = {"kind": "dense", "hidden": [], "input_scale": 0.25, "gradient_steps": 2}
# An errand's learner takes one step for each leg, so it has few and must make much of them.
_ERRAND = {
    "task": {"observation": "readings", "episode_steps": 1000},
    "settings": {
        "critic": _CHOOSER | {"learning_rate": 0.005},
        "actor": _CHOOSER | {"learning_rate": 0.005},
        "updates_per_step": 20,
        "start_steps": 4,
        "batch": 64,
        "discount": 0.9,
        "return_steps": 2,
        "reward_scale": 0.1,
        "novelty": 1.2,
        "novelty_fade": 1.0,
        "cell": 1000,  # Tries are counted by option, wherever they were.
        "advice": "mixture",
        "sharpness": 1.0,
    },
    "shaping": _UNSHAPED,
}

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
        roaming={
            "task": {
                "actions": [
                    {"name": "left", "x": -0.8, "y": 0.4},
                    {"name": "right", "x": 0.8, "y": 0.4},
                    {"name": "forward", "x": 0, "y": 0.8},
                    {"name": "slow", "x": 0, "y": 0.4},
                ],
                "observation": "room",
                "advice": "none",
                "episode_steps": 30,
            },
            "settings": {
                "critic": {"kind": "dense", "hidden": [64], "learning_rate": 3e-3, "weight_decay": 1e-3},
                "actor": {"kind": "shared", "hidden": [], "learning_rate": 0.05},
                "search": {"population": 6, "cooling": 0.92},
                "start_steps": 60,
                "discount": 0.9,
                "return_steps": 3,
                "reward_scale": 0.1,
                "sharpness": 3.0,
            },
            "shaping": _UNSHAPED,
        },
        errand=_ERRAND,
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
        errand=_ERRAND,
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
    start_from: str | None = None  # an ONNX actor for a search to begin at

    @property
    def request(self) -> "Request":
        """Without whatever a subclass adds."""
        return Request(self.preset, self.learner, self.seed, self.task, self.settings, self.shaping, self.start_from)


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
        check_learner(request.learner, request.start_from is not None)
        preset = find_preset(request.preset)
    except UserError as error:
        raise UserError(f"{source}: {error}") from None
    roams = request.task.get("reward", "operator") != "operator"
    kind = preset.errand if request.task.get("options") else preset.roaming if roams else {}
    tables = merge({"task": preset.task, "settings": preset.settings, "shaping": preset.shaping}, kind)
    task = validate(merge(tables["task"], request.task, {"route": route}), Task, f"{source}, [task]")
    if request.learner in SEARCHES:
        tables = merge(tables, _searching(task, request))
    settings = preset_settings(request.preset, tables["settings"], request.settings, source=f"{source}, [settings]")
    _check_fit(task, settings, request.learner, source)
    shaping = validate(merge(tables["shaping"], request.shaping), Shaping, f"{source}, [shaping]")
    return Plan(request, task, settings, shaping)


def _searching(task: Task, request: Request) -> Table:
    """A linear policy, judged by its true return. It is all but greedy unless it adds to an actor or to advice."""
    actor: Table = {"kind": "shared" if task.observation == "room" else "dense", "hidden": []}
    sharpness = 1.0 if request.start_from or task.advice != "none" else SEARCH_SHARPNESS
    return {"settings": {"actor": actor, "sharpness": sharpness, "start_steps": 1}, "shaping": _UNSHAPED}


def _check_fit(task: Task, settings: Settings, learner: str, source: str) -> None:
    if learner == "gp-model":
        check_low_dimensional((observation_size(task),), task.choices, f"{source}: the chair's task")
    for name, network in ("actor", settings.actor), *([] if learner in SEARCHES else [("critic", settings.critic)]):
        if network.kind not in ("dense", *NETWORKS_FOR[task.observation]):
            raise UserError(
                f"{source}: a `{network.kind}` {name} does not fit the `{task.observation}` observation."
                ' Set `kind = "dense"` for the critic and the actor.'
            )
    for key in "off_policy_noise", "byte_observations":
        if getattr(settings, key):
            raise UserError(f"{source}: `settings.{key}` is only for Gymnasium tasks. Leave it out.")
