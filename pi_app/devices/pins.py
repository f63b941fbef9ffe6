"""The Pi's GPIO pins, through gpiozero."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Protocol

from pi_app.errors import UserError

GLITCH_S = 0.005  # lgpio drops anything shorter, such as a spike from the motors.


class Switch(Protocol):
    """A contact to ground, active while it is closed."""

    is_active: bool
    when_activated: Callable[[], None]
    when_deactivated: Callable[[], None]


class Output(Protocol):
    value: bool


class Pins:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack

    def switch(self, pin: int) -> Switch:
        switch: Switch = self._claim("DigitalInputDevice", pin, pull_up=True, bounce_time=GLITCH_S)
        return switch

    def output(self, pin: int) -> Output:
        output: Output = self._claim("OutputDevice", pin)
        return output

    def _claim(self, kind: str, pin: int, **options: float) -> Any:
        try:
            import gpiozero
        except ImportError:
            raise UserError("gpiozero is missing. Run `make install-pi`, which installs it from apt.") from None
        try:
            return self._stack.enter_context(getattr(gpiozero, kind)(pin, **options))
        except Exception as error:  # Each of gpiozero's back ends raises a kind of its own.
            raise UserError(
                f"GPIO {pin} cannot be used ({error}). Give each job its own pin in the config, "
                "join the `gpio` group, and stop any other `chair run`."
            ) from None


@contextmanager
def open_pins() -> Iterator[Pins]:
    with ExitStack() as stack:
        yield Pins(stack)
