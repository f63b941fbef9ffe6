"""Who may move the chair, and for how long. It sees only commands and the time."""

import math
from typing import NamedTuple

from pi_app.records import BUTTONS, CENTRE, Command, Ending, EpisodeKind, Fault, Mode, Stick

SILENCE_BY_HAND_S = 0.2
SILENCE_S = 0.6
ROUND_TRIP_S = 0.04  # A word that was slower than this must not put off the stop that follows it.
OLDEST_DRIVE_S = 0.25  # a command's age is a whole round trip, since it echoes the Pi's own stamp
OLDEST_COMMAND_S = 0.6
LONGEST_HOLD_S = 120.0
REVERSE_STICK = 0.2
REVERSE_S = 2.0
DEAD_ZONE = 0.05

ADVICE_AFTER: dict[Ending, str] = {
    "goal": "Goal reached. Bring the chair back to the start.",
    "arrived": "Arrived.",
    "time limit": "Time is up. Bring the chair back to the start.",
    "stop": "Stopped by the operator.",
    "operator lost": "Stopped: the operator's device went silent. Check it, then start again.",
    "interrupted": "Stopped: the program is closing.",
    "boxed in": "Stopped: the chair found no way out. Move it clear with its own stick.",
}


class Prospect(NamedTuple):
    """What a start would begin, if nothing hinders it."""

    hindrance: str
    deployed: bool
    has_actor: bool
    time_limit_s: float
    actions: int
    roams: bool = False
    is_errand: bool = False
    unfit_leg: str = ""


class Modes:
    def __init__(self, boot: str, now_s: float) -> None:
        self.mode: Mode = "idle"
        self.kind: EpisodeKind | None = None  # None while driven by hand between episodes
        self.driver: str | None = None
        self.fault: Fault | None = None
        self.ending: Ending | None = None
        self.message = ""
        self.hand: Command | None = None  # the `drive` being held
        self.follows_on = False  # whether an episode's step limit begins the next
        self._roams = False
        self._boot = boot
        self._changed_s = now_s
        self._released_s = self._heard_s = self._heard_stamp_s = self._deadline_s = -math.inf
        self._reversed_since_s: float | None = None

    @property
    def moving(self) -> bool:
        return self.mode in ("auto", "manual")

    def left_s(self, now_s: float) -> float | None:
        return max(0.0, self._deadline_s - now_s) if self.follows_on else None

    def obey(self, command: Command, now_s: float, prospect: Prospect) -> None:
        """Anything that stops the chair is obeyed at any age. Anything else must be fresh."""
        self.enforce(now_s)  # A command that ends a silence must not hide it.
        if command.verb == "stop" or (command.verb == "goal" and not self.kind):
            self.halt("stop", now_s)
        elif command.verb == "goal":
            self.halt("goal" if command.stamp_s >= self._changed_s else "stop", now_s)
        elif command.verb == "release" and command.sender == self.driver and self.hand:
            self.hand, self._released_s = None, now_s
            if not self.kind:
                self.halt("stop", now_s)
        if not self.is_fresh(command, now_s):
            return
        if command.verb == "clear" and self.mode == "fault":
            self.mode, self.fault, self.ending, self.message, self._changed_s = "idle", None, None, "", now_s
        elif command.verb == "start":
            self._start(command, now_s, prospect)
        elif command.verb == "drive" and now_s - command.stamp_s <= OLDEST_DRIVE_S:
            self._drive(command, now_s, prospect)
        # While a hand drives, only that hand proves that it is still there.
        proves = self.hand is command if self.hand else command.sender == self.driver
        if proves and command.stamp_s > self._heard_stamp_s:
            self._heard_s, self._heard_stamp_s = min(now_s, command.stamp_s + ROUND_TRIP_S), command.stamp_s

    def is_fresh(self, command: Command, now_s: float) -> bool:
        """Sent lately, by someone who had already seen the chair's last start, stop or clearing."""
        recent = 0 <= now_s - command.stamp_s <= OLDEST_COMMAND_S
        settled = command.stamp_s > self._changed_s or (self.moving and command.sender == self.driver)
        return command.boot == self._boot and recent and settled

    def enforce(self, now_s: float) -> None:
        if not self.moving:
            return
        if self.driver != BUTTONS and now_s - self._heard_s >= (SILENCE_BY_HAND_S if self.hand else SILENCE_S):
            self.halt("operator lost", now_s)
        elif now_s >= self._deadline_s:
            self.halt("time limit", now_s)

    def free_stick(self, now_s: float) -> Stick:
        """The hand's stick between episodes. Reverse is blind, so it is slow and short."""
        stick = self.hand.stick if self.hand else None
        if stick is None:
            return CENTRE
        x, y = (axis if abs(axis) >= DEAD_ZONE else 0.0 for axis in stick)
        if y >= 0:
            return Stick(x, y)
        if self._reversed_since_s is None:
            self._reversed_since_s = now_s
        if now_s - self._reversed_since_s >= REVERSE_S:
            return CENTRE
        return Stick(max(-REVERSE_STICK, min(REVERSE_STICK, x)), max(-REVERSE_STICK, y))

    def halt(self, ending: Ending, now_s: float, message: str = "") -> None:
        if self.moving:
            usual = "Time is up." if self._roams and ending == "time limit" else ADVICE_AFTER[ending]
            self.mode, self.ending, self.message = "idle", ending, message or usual
        self.kind = self.driver = self.hand = None
        self.follows_on = self._roams = False
        self._changed_s = now_s  # Even at rest, a stop cancels any start that is still on its way.

    def fail(self, fault: Fault, message: str, now_s: float) -> None:
        self.halt("stop", now_s)
        self.mode, self.fault, self.ending, self.message = "fault", fault, "fault", message

    def _start(self, command: Command, now_s: float, prospect: Prospect) -> None:
        if self.mode == "manual" and command.sender == self.driver and not self.hand:
            if self.kind != "demonstration" and command.stamp_s > self._released_s:
                self.mode = "auto"
            return
        if self.mode != "idle" or prospect.hindrance:
            return
        kind = command.kind or ("deployed" if prospect.deployed else "training")
        if prospect.deployed and kind != "deployed":
            self.message = "This route is deployed, so it does not explore. Withdraw it to teach it more."
        elif kind == "deployed" and not prospect.deployed:
            self.message = "This route is not deployed. Deploy it from the dashboard first."
        elif kind in ("evaluation", "deployed") and not prospect.has_actor:
            self.message = "This route has no actor that fits this chair. Teach it first."
        elif prospect.unfit_leg:
            self.message = prospect.unfit_leg
        elif kind == "demonstration" and prospect.is_errand:
            self.message = "An errand cannot be demonstrated. Train it, and press good and bad."
        else:
            for_s = command.for_s if prospect.roams else None
            self._begin(command, now_s, kind, for_s or prospect.time_limit_s)
            self.follows_on, self._roams = bool(for_s), prospect.roams
            self.mode = "manual" if kind == "demonstration" else "auto"

    def _drive(self, command: Command, now_s: float, prospect: Prospect) -> None:
        if command.sender == BUTTONS:
            return
        if self.hand:
            may_drive = command.sender == self.driver and command.stamp_s >= self.hand.stamp_s
        else:  # A finger that has been down since before the last stop or release must lift first.
            is_new_hold = command.stamp_s >= command.held_since_s > max(self._released_s, self._changed_s)
            is_free = self.mode == "idle" and not prospect.hindrance
            may_drive = is_new_hold and (is_free or self.driver in (command.sender, BUTTONS))
        is_whole = command.action in range(prospect.actions) if self.kind else command.stick is not None
        if not (may_drive and is_whole):
            return
        if self.mode == "idle":
            self._begin(command, now_s, None, LONGEST_HOLD_S)
        if not self.hand:
            self._heard_s = now_s
        self.mode, self.driver, self.hand = "manual", command.sender, command

    def _begin(self, command: Command, now_s: float, kind: EpisodeKind | None, time_limit_s: float) -> None:
        self.kind, self.driver, self.ending, self.message = kind, command.sender, None, ""
        self._changed_s, self._deadline_s = now_s, now_s + time_limit_s
        self._heard_s, self._heard_stamp_s = now_s, command.stamp_s
        self._reversed_since_s = None
