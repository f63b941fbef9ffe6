"""The chair's own panel: five buttons, an LED and a buzzer."""

import math
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Literal

from pi_app.config import ButtonsConfig
from pi_app.devices import signals
from pi_app.devices.pins import Pins, Switch
from pi_app.records import BUTTONS, Command, Status, Verb
from pi_app.vision.sight import Image

# For each button, what it asks for once it has been down for so many seconds.
PRESSES: dict[str, dict[float, Verb | Literal["shut down"]]] = {
    "start": {0: "start"},
    "stop": {0: "stop", 2: "clear", 8: "shut down"},
    "good": {0: "good"},
    "bad": {0: "bad"},
    "goal": {0: "goal", 2: "route"},
}
BOUNCE_S = 0.05
SHUT_DOWN_AFTER_S = 3.0  # The chair stops, and the buzzer says goodbye.


def power_off() -> None:
    threading.Timer(SHUT_DOWN_AFTER_S, subprocess.run, [["systemctl", "--no-ask-password", "poweroff"]]).start()


class Button:
    """Edges are dated as they happen, so a short press is neither missed nor moved to a later step."""

    def __init__(self, switch: Switch, clock: Callable[[], float]) -> None:
        self.switch = switch
        self._edges: deque[tuple[float, bool]] = deque()
        self._released_s = -math.inf
        self._pressed_s = math.inf  # A button that is already down at boot asks for nothing.
        self._down = False
        self._held_s = 0.0
        switch.when_activated = lambda: self._edges.append((clock(), True))
        switch.when_deactivated = lambda: self._edges.append((clock(), False))

    def reached(self, marks_s: list[float], now_s: float) -> list[tuple[float, float]]:
        """When the button reached each of these lengths of hold, and which, since the last call."""
        events = []
        while self._edges:
            at_s, self._down = self._edges.popleft()
            if not self._down:
                self._released_s = at_s
            elif at_s - self._released_s >= BOUNCE_S:
                self._pressed_s, self._held_s = at_s, 0.0
                events.append((at_s, 0.0))
        if self._down:
            held_s = now_s - self._pressed_s
            events += [(now_s, mark_s) for mark_s in marks_s if mark_s and self._held_s < mark_s <= held_s]
            self._held_s = held_s
        return events


class Buttons:
    def __init__(
        self,
        config: ButtonsConfig,
        pins: Pins,
        clock: Callable[[], float] = time.monotonic,
        shut_down: Callable[[], None] = power_off,
    ) -> None:
        self._buttons = {name: Button(pins.switch(getattr(config, f"{name}_pin")), clock) for name in PRESSES}
        self._led = pins.output(config.led_pin)
        self._buzzer = pins.output(config.buzzer_pin)
        self._clock = clock
        self._roam_s = 60 * config.roam_minutes or None
        self._shut_down = shut_down
        self._shutting_down = False
        self._tune = signals.Tune()
        self._status: Status | None = None
        self._answer = ""  # what to play at the next status, unless that brings news of its own

    def commands(self) -> list[Command]:
        now_s = self._clock()
        asked = sorted(
            (at_s, PRESSES[name][mark_s])
            for name, button in self._buttons.items()
            for at_s, mark_s in button.reached(list(PRESSES[name]), now_s)
        )
        if not (status := self._status):
            return []
        commands = []
        for at_s, verb in asked:
            if verb == "shut down":
                self._shutting_down, self._answer, verb = True, signals.SHUTTING_DOWN, "stop"
                self._shut_down()
            elif verb == "stop":
                self._answer = signals.why_stopped(status)
            elif verb == "start":
                self._answer = signals.REFUSED
                if self._shutting_down or self._buttons["stop"].switch.is_active:
                    continue
            commands.append(Command(verb, BUTTONS, status.boot, at_s, for_s=self._roam_s))
        return commands

    def show(self, status: Status, image: Image | None) -> None:
        news = signals.news(self._status, status) if self._status else signals.FAULTS.get(status.fault, "")
        self._tune.play(news or self._answer, status.stamp_s)
        self._status, self._answer = status, ""
        self._led.value = signals.light(status)
        self._buzzer.value = self._tune.sounds(status.stamp_s)
