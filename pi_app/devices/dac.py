"""The ramp and the code table, in the firmware's own integer arithmetic."""

from pi_app.config import JoystickCalibration
from pi_app.records import Stick

FULL_MILLI = 1000
FULL_MICRO = 1_000_000

Codes = tuple[int, int, int, int]  # outputs A to D: +X, -X, +Y, -Y


def to_milli(stick: Stick) -> tuple[int, int]:
    """Thousandths of full deflection. A stick that is out of range or not a number becomes the centre."""
    if abs(stick.x) <= 1 and abs(stick.y) <= 1:
        return round(stick.x * FULL_MILLI), round(stick.y * FULL_MILLI)
    return 0, 0


def read_stick(codes: Codes, joystick: JoystickCalibration) -> Stick:
    """The stick that a chair sees in these codes."""
    x = (codes[0] - codes[1]) / (2 * joystick.span)
    y = (codes[2] - codes[3]) / (2 * joystick.span)
    return Stick(-x if joystick.invert_x else x, -y if joystick.invert_y else y)


class Ramp:
    """The output on its way to a target. Positions are millionths, so each millisecond moves a whole number."""

    def __init__(self, joystick: JoystickCalibration) -> None:
        self.joystick = joystick
        self._x = self._y = self._target_x = self._target_y = 0

    def aim(self, x_milli: int, y_milli: int) -> None:
        self._target_x = x_milli * 1000
        self._target_y = y_milli * 1000

    def advance(self, elapsed_ms: int) -> None:
        reach = elapsed_ms * self.joystick.ramp_milli_per_s
        self._x += max(-reach, min(reach, self._target_x - self._x))
        self._y += max(-reach, min(reach, self._target_y - self._y))

    def jump_to_centre(self) -> None:
        self._x = self._y = self._target_x = self._target_y = 0

    @property
    def centred(self) -> bool:
        return self._x == 0 and self._y == 0

    @property
    def codes(self) -> Codes:
        joystick = self.joystick
        x = self._offset(-self._x if joystick.invert_x else self._x)
        y = self._offset(-self._y if joystick.invert_y else self._y)
        return joystick.centre + x, joystick.centre - x, joystick.centre + y, joystick.centre - y

    def _offset(self, position: int) -> int:
        size = (abs(position) * self.joystick.span + FULL_MICRO // 2) // FULL_MICRO
        return -size if position < 0 else size
