"""The types that both ends share: set-up, the operator's interface, and the facts that a run is made of."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal, NamedTuple, dataclass_transform

import msgspec
from msgspec import Meta

READINGS = 40
PRESS_REWARD = 10.0
LATE_PRESS_S = 2.0
DEFAULT_ROUTE = "default"
START = "start"  # what an episode's first option follows
LONGEST_ROAM_S = 3600.0

Name = Annotated[str, Meta(min_length=1, max_length=64)]
Text = Annotated[str, Meta(max_length=1000)]
Count = Annotated[int, Meta(ge=0, le=1 << 53)]
Seconds = Annotated[float, Meta(ge=0, le=1e10)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Axis = Annotated[float, Meta(ge=-1, le=1)]
Readings = Annotated[tuple[Fraction, ...], Meta(min_length=READINGS, max_length=READINGS)]
ActionIndex = Annotated[int, Meta(ge=0, lt=64)]

Mode = Literal["idle", "auto", "manual", "fault"]
EpisodeKind = Literal["training", "demonstration", "evaluation", "deployed"]
Ending = Literal["goal", "arrived", "time limit", "stop", "operator lost", "boxed in", "fault", "interrupted"]
BackupState = Literal["clear", "slowing", "stopping", "turning"]
Reward = Literal["operator", "wander", "curiosity", "discovery"]
Chooser = Literal["actor", "advice", "person"]
Fault = Literal["camera", "drive", "stop loop", "stuck", "restart", "storage"]


@dataclass_transform(frozen_default=True)
class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Immutable, and checked field by field when it is decoded."""


class Stick(NamedTuple):
    """The joystick's position: x to the right, y forwards."""

    x: Axis
    y: Axis


CENTRE = Stick(0.0, 0.0)


# What the Pi owns.


class CameraCalibration(Record):
    """A level pinhole camera on the chair's centre line. The defaults are the thesis's mounting."""

    height_m: Annotated[float, Meta(ge=0.15, le=2)] = 0.5
    pitch_deg: Annotated[float, Meta(ge=5, le=80)] = 37.0
    fov_deg: Annotated[float, Meta(ge=30, le=160)] = 120.0  # across the 320x240 picture
    behind_front_m: Annotated[float, Meta(ge=-0.3, le=1.5)] = 0.0
    latency_s: Annotated[float, Meta(ge=0.03, le=0.5)] = 0.066  # from light to the frame's arrival
    distortion: tuple[Annotated[float, Meta(ge=-5, le=5)], Annotated[float, Meta(ge=-5, le=5)]] = (0.0, 0.0)  # k1, k2
    hidden_below: Readings | None = None  # in each bin, how far up feet and footrests reach


class MotionCalibration(Record):
    """The chair's outline around the point it turns on, and how it moves at full stick."""

    width_m: Annotated[float, Meta(ge=0.3, le=1.5)] = 0.64
    front_m: Annotated[float, Meta(ge=0.1, le=1.5)] = 0.32
    rear_m: Annotated[float, Meta(ge=0.1, le=1.5)] = 0.32
    corner_radius_m: Annotated[float, Meta(ge=0, le=0.75)] = 0.32
    top_speed_m_s: Annotated[float, Meta(ge=0.1, le=4)] = 0.9
    turn_rate_rad_s: Annotated[float, Meta(ge=0.1, le=4)] = 1.0
    stopping_m: Annotated[float, Meta(ge=0.05, le=5)] = 0.495  # from top speed, the stick's ramp included
    ramp_per_s: Annotated[float, Meta(ge=0.2, le=4)] = 2.0


class Setup(Record):
    """How one chair sees and moves."""

    detector: Name = "default"
    camera: CameraCalibration = CameraCalibration()
    motion: MotionCalibration = MotionCalibration()


# What the host owns.


class Action(Record):
    name: Name
    x: Annotated[float, Meta(ge=-0.8, le=0.8)]
    y: Annotated[float, Meta(ge=0, le=0.8)]


class Option(Record):
    """A deployed route, as one leg of an errand."""

    name: Name
    route: Name
    after: tuple[Name, ...] | None = None  # the options that it may follow, and START; None for any


def check_options(options: Sequence[tuple[str, Collection[str] | None]]) -> None:
    """Each is a name, and the names that it may follow."""
    known = [START, *(name for name, _ in options)]
    for name, after in options:
        if known.count(name) > 1:
            raise ValueError(f"The name {name!r} is taken. Give each option its own, and none {START!r}")
        if unknown := [other for other in after or () if other not in known]:
            raise ValueError(f"{name!r} comes `after` {unknown[0]!r}, which is no option. Use one of: {known}")
    if not any(after is None or START in after for _, after in options):
        raise ValueError(f"No option may come first. Add {START!r} to the `after` of one")


class Task(Record):
    """A route to learn. It travels with its actor, in the ONNX metadata."""

    route: Name = DEFAULT_ROUTE
    actions: Annotated[tuple[Action, ...], Meta(min_length=2, max_length=16)] = (
        Action("left", -0.8, 0.2),
        Action("right", 0.8, 0.2),
        Action("forward", 0.0, 0.8),
        Action("slow", 0.0, 0.4),
    )
    observation: Literal["place", "readings", "room"] = "place"
    advice: Literal["open space", "none"] | tuple[Fraction, ...] = "open space"
    episode_steps: Annotated[int, Meta(ge=1, le=10_000)] = 200
    step_s: Annotated[float, Meta(ge=0.1, le=2)] = 1 / 3
    reward: Reward = "operator"  # The others are worked out on the chair.
    options: Annotated[tuple[Option, ...], Meta(max_length=64)] = ()  # With any, it is an errand.

    def __post_init__(self) -> None:
        if isinstance(self.advice, tuple) and (len(self.advice) != len(self.actions) or not any(self.advice)):
            raise ValueError("`advice` needs one probability for each action, not all zero")
        if self.options:
            check_options([(option.name, option.after) for option in self.options])
            if (self.observation, self.reward) != ("readings", "operator"):
                raise ValueError(
                    "A task with `options` sees `readings` and is rewarded by the `operator`. Leave both out"
                )

    @property
    def roams(self) -> bool:
        """It rewards itself, so it has no start to be put back at and no goal."""
        return self.reward != "operator"

    @property
    def needs_arrival(self) -> bool:
        return not (self.roams or self.options)

    @property
    def choices(self) -> int:
        """How many things its actor chooses among."""
        return len(self.options or self.actions)


class Arrival(Record):
    """A finishing line in the reckoned frame, learned from the episodes that ended at the goal."""

    place_m: tuple[float, float]
    heading_rad: float  # the way that it is crossed
    radius_m: float  # how far from `place_m` a crossing counts
    earliest_step: Count
    time_limit_s: Annotated[float, Meta(gt=0, le=20_000)]


class ActorCard(Record):
    """What an actor's ONNX metadata says of it, as JSON under the key `wheelchair_rl`."""

    format: int
    version: Count
    takes_over: Literal["step", "episode"]
    task: Task
    setup: Setup
    probe: tuple[Fraction, ...]  # its output on `actor.probe_observation`
    arrival: Arrival | None = None


# The operator's interface.

Verb = Literal["start", "stop", "good", "bad", "undo", "goal", "discard", "clear", "route", "drive", "release", "here"]
BUTTONS = "buttons"


class Command(Record):
    """What a page, a terminal, a script or the chair's own buttons ask for."""

    verb: Verb
    sender: Name  # BUTTONS is reserved for the chair's own, which need no proof of presence
    boot: Text  # `boot` and `stamp_s` echo the latest Status that the sender saw
    stamp_s: Seconds
    kind: EpisodeKind | None = None  # start; without it a deployed route is run, and any other is trained
    route: Name | None = None  # route; without it, the next one
    action: ActionIndex | None = None  # drive, within an episode
    stick: Stick | None = None  # drive, between episodes
    held_since_s: Seconds = 0.0  # drive: the stamp at which this hold began
    for_s: Annotated[float, Meta(gt=0, le=LONGEST_ROAM_S)] | None = (
        None  # start: how long episodes follow on, if it roams
    )


class Status(Record):
    """What every operator's interface shows."""

    boot: Name
    stamp_s: Seconds
    mode: Mode = "idle"
    driver: Name | None = None  # the sender who started this motion
    fault: Fault | None = None
    ending: Ending | None = None  # of the last motion
    message: Text = ""  # why the chair stopped, or why it would not start, and what to do next
    ready: bool = False  # whether a start would be accepted
    route: Name = DEFAULT_ROUTE
    routes: tuple[Name, ...] = ()
    deployed: bool = False
    actions: tuple[Name, ...] = ()
    kind: EpisodeKind | None = None  # of the episode under way
    step: Count = 0
    good: Count = 0  # presses that count in the latest episode
    bad: Count = 0
    actor: Count | None = None  # its version
    probabilities: tuple[Fraction, ...] = ()
    readings: Readings | None = None
    stick: Stick = CENTRE
    backup: BackupState = "clear"
    frames_per_s: Annotated[float, Meta(ge=0, le=1e6)] = 0.0
    reward: Reward = "operator"
    left_s: Seconds | None = None  # while episodes follow on
    leg: Name | None = None  # the option that an errand is running


# Facts.


class Fact(Record, tag=str.lower):
    at_s: Seconds  # on the Pi's monotonic clock


class Start(Fact):
    kind: EpisodeKind
    task: Task
    setup: Setup


class Sent(NamedTuple):
    """A stick that really went to the DAC, how long it stood, and who chose it."""

    duration_s: Seconds
    x: Axis
    y: Axis
    by: Chooser | Literal["backup"]


class Step(Fact):
    """One decision and what followed, until the next. A backup manoeuvre makes it longer."""

    index: Count
    readings: Readings
    action: ActionIndex  # as proposed
    by: Chooser
    actor: Count | None  # its version
    sent: tuple[Sent, ...]
    backup_s: Seconds  # spent stopped or steered by the backup policy
    sighted: bool = True  # false if the camera failed at any point
    earned: Annotated[float, Meta(ge=-100, le=100)] = 0.0  # by the task's own reward, if it has one

    @property
    def duration_s(self) -> float:
        return sum(sent.duration_s for sent in self.sent)


class Leg(Fact):
    """An errand's choice of an option. The steps that follow are that route's."""

    first_step: Count
    readings: Readings
    option: ActionIndex


class End(Fact):
    ending: Ending
    steps: Count
    readings: Readings | None  # the last, unless the camera had failed
    unsound_from_s: Seconds | None = None  # steps that reach past this time are not learned from


class Press(Fact):
    good: bool


class Undo(Fact):
    """Takes back the episode's latest press that still counts."""


class Discard(Fact):
    """Takes the whole episode out of learning and results."""


class Close(Fact):
    """The time for late presses is over, so the episode can be reported."""


class Witness(Fact):
    """What only a simulator knows of an episode. It is reported, and never learned from."""

    world: Annotated[str, Meta(max_length=1 << 20)]  # as JSON; empty after a run's first episode
    zones: Count
    contacts: Count
    chair_s: Seconds
    path_m: tuple[tuple[float, float], ...]
    driven_m: Annotated[float, Meta(ge=0)] | None = None


AnyFact = Start | Step | Leg | End | Press | Undo | Discard | Close | Witness


class Entry(Record):
    """A fact with its key: `boot` is random for each start of the Pi's process, and `seq` counts from 0 within it."""

    boot: Name
    seq: Count
    route: Name
    episode: Count  # the `seq` of its Start
    fact: AnyFact
