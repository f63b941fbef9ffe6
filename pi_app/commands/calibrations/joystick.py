"""`chair calibrate joystick`: from a voltmeter's readings to the DAC's codes."""

import click
import msgspec

from pi_app.config import ChairConfig, JoystickCalibration, config_option, load_calibration, save_calibration
from pi_app.errors import UserError
from pi_app.setup.arduino_session import ask_arduino
from pi_app.setup.questions import measurement
from pi_app.setup.service import devices_free

CODES = 256
LEAST_SWING_V = 0.2


def from_volts(supply: float, rest: float, right: float, forward: float, ramp_per_s: float) -> JoystickCalibration:
    """The span is the smaller of the two swings, so the DAC never goes further than the real stick."""
    swing = min(abs(right - rest), abs(forward - rest))
    if swing < LEAST_SWING_V:
        raise UserError(
            f"One wire moved only {swing:.2f} V from rest. Measure +X at full right and +Y at full forward."
        )
    centre, span = round(rest / supply * CODES), int(swing / supply * CODES)
    if not span <= centre < CODES - span:
        raise UserError(f"{rest} V ± {swing:.2f} V does not fit between 0 V and {supply} V. Measure again.")
    return JoystickCalibration(centre, span, right < rest, forward < rest, round(ramp_per_s * 1000))


@click.command("joystick")
@measurement("--supply", "Volts on the joystick's 5 V wire", 4.5, 5.5)
@measurement("--rest", "Volts on +X with the stick at rest", 0.5, 5)
@measurement("--right", "Volts on +X with the stick full right", 0, 5.5)
@measurement("--forward", "Volts on +Y with the stick full forward", 0, 5.5)
@measurement("--ramp", "Ramp, in full deflections a second", 0.2, 4, default=2.0)
@config_option
def command(supply: float, rest: float, right: float, forward: float, ramp: float, config: ChairConfig) -> None:
    """Set the stick's centre, span, polarity and ramp, from voltages measured against the joystick's ground.

    Disengage the chair's motors first, and move the chair's own stick by hand. The DAC stays disarmed.
    """
    joystick = from_volts(supply, rest, right, forward, ramp)
    calibration = load_calibration(config)
    changed = joystick != (calibration.joystick or JoystickCalibration())
    with devices_free(config):
        if config.drive.kind == "arduino":
            ask_arduino(config.drive.port, store=joystick)
        motion = None if changed else calibration.motion
        save_calibration(config, msgspec.structs.replace(calibration, joystick=joystick, motion=motion))
    flipped = " and ".join(axis for axis, flips in (("X", joystick.invert_x), ("Y", joystick.invert_y)) if flips)
    click.echo(f"Stored: centre {joystick.centre}, span {joystick.span}, {flipped or 'no axis'} inverted, ramp {ramp}.")
    if calibration.motion and changed:
        click.echo("The chair will now move differently, so its speed is capped until `chair calibrate motion`.")
