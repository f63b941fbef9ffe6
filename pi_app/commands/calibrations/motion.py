"""`chair calibrate motion`: the chair's size and movement, from a tape measure and a stopwatch."""

import math

import click
import msgspec

from pi_app.config import ChairConfig, JoystickCalibration, config_option, load_calibration, save_calibration
from pi_app.files import validate
from pi_app.records import MotionCalibration
from pi_app.setup.coverage import check_coverage
from pi_app.setup.questions import measurement
from pi_app.setup.service import devices_free

RUN_M = 5


@click.command("motion")
@measurement("--width", "Metres across the widest part, elbows included", 0.3, 1.5)
@measurement("--front", "Metres from the drive wheels' axle to the foremost point, toes included", 0.1, 1.5)
@measurement("--rear", "Metres from that axle to the rearmost point", 0.1, 1.5)
@measurement("--run-seconds", f"Seconds to cover {RUN_M} m at full stick, from a flying start", RUN_M / 4, RUN_M / 0.1)
@measurement("--turn-seconds", "Seconds for one whole turn on the spot at full stick", 1.6, 60)
@measurement("--coast", "Metres rolled after letting go of the stick at full speed, the longest of three", 0.02, 4)
@config_option
def command(
    width: float, front: float, rear: float, run_seconds: float, turn_seconds: float, coast: float, config: ChairConfig
) -> None:
    """Record the chair's size, top speed, turn rate and stopping distance.

    Drive with the chair's own stick, on a full battery, with its usual load and at the speed setting that it will use.
    """
    calibration = load_calibration(config)
    ramp_per_s = (calibration.joystick or JoystickCalibration()).ramp_milli_per_s / 1000
    speed_m_s = RUN_M / run_seconds
    measured = {
        "width_m": width,
        "front_m": front,
        "rear_m": rear,
        "corner_radius_m": 0,
        "top_speed_m_s": round(speed_m_s, 3),
        "turn_rate_rad_s": round(math.tau / turn_seconds, 3),
        "stopping_m": round(coast + speed_m_s / ramp_per_s / 2, 3),  # The DAC ramps down, where a hand lets go.
        "ramp_per_s": ramp_per_s,
    }
    motion = validate(measured, MotionCalibration, "These measurements")
    check_coverage(calibration.setup(config.camera.detector).camera, motion)
    with devices_free(config):
        save_calibration(config, msgspec.structs.replace(calibration, motion=motion))
    click.echo(
        f"Stored: top speed {motion.top_speed_m_s:.2f} m/s, turn rate {motion.turn_rate_rad_s:.2f} rad/s, "
        f"stopping distance {motion.stopping_m:.2f} m. Repeat this whenever the speed setting changes."
    )
