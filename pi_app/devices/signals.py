"""What the LED and the buzzer say, so that the chair can be used with no screen."""

import math

from pi_app.records import Status

# Patterns are written as in Morse: a dot is short and a dash is long.
STOPPED_BY: dict[str | None, str] = {
    "goal": "-",
    "arrived": "-",
    "stop": ".",
    "time limit": "..",
    "operator lost": "...",
    "boxed in": "....",
}
FAULTS: dict[str | None, str] = {
    "camera": "-.",
    "drive": "-..",
    "stop loop": "-...",
    "stuck": "-....",
    "restart": "-.....",
    "storage": "-......",
}
ACCEPTED = "."
REFUSED = "--"
SHUTTING_DOWN = "---"

BEAT_S = 0.12
PAUSE_BEATS = 10


def _beats(pattern: str) -> str:
    return pattern.replace(".", "100").replace("-", "1111100")


def why_stopped(status: Status) -> str:
    return FAULTS.get(status.fault) or STOPPED_BY.get(status.ending, "")


def light(status: Status) -> bool:
    if status.mode == "fault":
        beats = _beats(why_stopped(status)) + "0" * PAUSE_BEATS
    elif status.mode == "idle":
        beats = "1" if status.ready else "1" * PAUSE_BEATS + "0" * PAUSE_BEATS
    else:
        beats = "10"
    return beats[int(status.stamp_s / BEAT_S) % len(beats)] == "1"


def news(before: Status, after: Status) -> str:
    """The pattern that announces a change; empty if there is none."""
    if after.mode != before.mode or after.fault != before.fault:
        cleared = before.mode == "fault" and after.mode == "idle"
        return ACCEPTED if cleared or after.mode in ("auto", "manual") else why_stopped(after)
    if after.route != before.route and after.route in after.routes:
        return "." * (after.routes.index(after.route) + 1)
    return ACCEPTED if after.good > before.good or after.bad > before.bad else ""


class Tune:
    """One pattern at a time, played by the loop's own clock."""

    def __init__(self) -> None:
        self._beats = ""
        self._from_s = 0.0

    def play(self, pattern: str, now_s: float) -> None:
        if pattern:
            self._beats, self._from_s = _beats(pattern), now_s

    def sounds(self, now_s: float) -> bool:
        beat = math.floor((now_s - self._from_s) / BEAT_S)
        return 0 <= beat < len(self._beats) and self._beats[beat] == "1"
