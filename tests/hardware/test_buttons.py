"""The chair's own panel, on gpiozero's mock pins."""

import re
from itertools import groupby

import msgspec
import pytest

from pi_app.config import ButtonsConfig, ChairConfig
from pi_app.control.controller import Controller, Limits
from pi_app.control.pilot import Choice
from pi_app.control.routes import Routes
from pi_app.devices import signals
from pi_app.devices.buttons import Buttons
from pi_app.devices.pins import open_pins
from pi_app.devices.real import open_buttons
from pi_app.errors import UserError
from pi_app.loop import Loop
from pi_app.records import Ending, Fault, Press, Setup, Status, Step
from trainer_host.sim.rig import Rig
from trainer_host.sim.world import load_world

PINS = ButtonsConfig(enabled=True)


class Hand:
    def __init__(self, gpio, pins):
        self._gpio, self.now_s, self.shutdowns = gpio, 100.0, []
        self.panel = Buttons(PINS, pins, lambda: self.now_s, lambda: self.shutdowns.append(self.now_s))
        self.panel.show(Status("boot", self.now_s, ready=True), None)

    def set(self, name, down, then_s=0.0):
        pin = self._gpio.pin(getattr(PINS, f"{name}_pin"))
        pin.drive_low() if down else pin.drive_high()
        self.now_s += then_s

    def press(self, name, down_s=0.02, bounces=0):
        for down, then_s in (True, down_s), (False, 0.0):
            for _ in range(bounces):
                self.set(name, down, 0.001)
                self.set(name, not down, 0.001)
            self.set(name, down, then_s)

    def verbs(self, after_s=0.1):
        self.now_s += after_s
        return [command.verb for command in self.panel.commands()]

    def listen(self, duration_s, pin=PINS.buzzer_pin, **status):
        """What a pin does over the next seconds, as dots and dashes."""
        levels = []
        for _ in range(round(duration_s / 0.01)):
            self.now_s += 0.01
            self.panel.commands()
            self.panel.show(Status("boot", self.now_s, **status), None)
            levels.append(self._gpio.pin(pin).state)
        return "".join("." if len(list(run)) < 20 else "-" for on, run in groupby(levels) if on)


@pytest.fixture
def hand(gpio):
    with open_pins() as pins:
        yield Hand(gpio, pins)


@pytest.mark.parametrize("bounces", [0, 3])
def test_row_22_a_20_ms_press_counts_once_on_the_step_it_was_made_in(hand, bounces):
    rig, entries = Rig(load_world("office-a"), "geometry", 0, Setup()), []
    loop = Loop(
        Controller("boot", 0.0, Setup(), Limits(), Routes(), entries.append), rig.sensor, rig.drive, [hand.panel]
    )
    for frame in range(45):
        hand.now_s = rig.now_s + 0.01
        if frame == 20:
            hand.press("start", bounces=bounces)
        if frame == 30:  # This press begins and ends between two turns of the loop, and a new step starts at the next.
            pressed_s = hand.now_s
            hand.press("good", bounces=bounces)
        hand.now_s = rig.advance()
        loop.act(hand.now_s, loop.sense(hand.now_s) and Choice(2))
    steps = [entry.fact for entry in entries if isinstance(entry.fact, Step)]
    assert [entry.fact for entry in entries if isinstance(entry.fact, Press)] == [Press(pressed_s, good=True)]
    assert [step.index for step in steps if step.at_s <= pressed_s < step.at_s + step.duration_s] == [1]


def test_quick_presses_all_count_in_order(hand):
    for name in "good", "good", "bad", "goal", "stop":
        hand.press(name, bounces=2)
        hand.now_s += 0.06
    assert hand.verbs() == ["good", "good", "bad", "goal", "stop"]


def test_holds_choose_a_route_clear_a_fault_and_shut_down(hand):
    hand.set("goal", True)
    assert [hand.verbs(), hand.verbs(1.8), hand.verbs(0.2), hand.verbs(5)] == [["goal"], [], ["route"], []]
    hand.set("stop", True)
    assert [hand.verbs(), hand.verbs(2), hand.verbs(5), hand.shutdowns] == [["stop"], ["clear"], [], []]
    assert (hand.verbs(1), len(hand.shutdowns)) == (["stop"], 1)
    assert hand.listen(3) == signals.SHUTTING_DOWN
    hand.set("stop", False)
    hand.press("start")
    assert hand.verbs() == []


def test_start_is_refused_while_stop_is_held(hand):
    hand.set("stop", True, 0.1)
    hand.press("start")
    assert hand.verbs() == ["stop"]


def test_a_button_that_is_stuck_at_boot_asks_for_nothing(gpio):
    with open_pins() as pins:
        switches = {}

        class StuckStart:
            output = pins.output

            def switch(self, pin):
                switches[pin] = pins.switch(pin)
                if pin == PINS.start_pin:
                    gpio.pin(pin).drive_low()
                return switches[pin]

        hand = Hand(gpio, StuckStart())
        assert switches[PINS.start_pin].is_active
        assert hand.verbs(10) == []


def test_each_reason_for_stopping_has_its_own_signal_and_stop_repeats_it(hand):
    assert set(signals.FAULTS) == set(Fault.__args__)
    assert set(signals.STOPPED_BY) == set(Ending.__args__) - {"fault", "interrupted"}
    assert (
        len({*signals.FAULTS.values(), *signals.STOPPED_BY.values()})
        == len(Fault.__args__) + len(signals.STOPPED_BY) - 1
    )
    assert hand.listen(1, mode="auto") == "."
    assert hand.listen(3, ending="operator lost") == "..."
    hand.press("stop")
    assert hand.listen(3, ending="operator lost") == "..."
    fault = {"mode": "fault", "fault": "stop loop", "ending": "fault"}
    assert hand.listen(5, **fault) == "-..."
    assert re.search(r"(-\.\.\.){2}", hand.listen(10, PINS.led_pin, **fault))
    hand.press("start")
    assert hand.listen(3, **fault) == signals.REFUSED


def test_the_buzzer_counts_out_the_chosen_route(hand):
    assert hand.listen(3, route="kitchen", routes=("default", "hall", "kitchen")) == "..."


def test_two_jobs_on_one_pin_are_refused(gpio):
    config = ChairConfig(buttons=msgspec.structs.replace(PINS, good_pin=PINS.stop_pin))
    with pytest.raises(UserError, match="GPIO 6"), open_buttons(config):
        pass
