"""`chair calibrate floor`: judge a floor from half a minute of driving, and learn it if it is a hard one."""

import math
import time

import click
import cv2

from pi_app.commands.footage import Footage, open_footage
from pi_app.config import ChairConfig, config_option, load_calibration
from pi_app.devices.camera import to_pinhole
from pi_app.errors import UserError
from pi_app.records import CameraCalibration
from pi_app.setup.service import devices_free
from pi_app.vision.blindness import is_blind
from pi_app.vision.floor_survey import USABLE_STOP_SHARE, survey_floor
from pi_app.vision.known_floor import FLOOR_FILE, save_floor
from pi_app.vision.motion import PictureMotion
from pi_app.vision.sight import Image
from pi_app.vision.texture import shrink

KEPT_PER_S = 5
LEAST_MOVING_FRAMES = 20


@click.command("floor")
@click.argument("recording", required=False)
@config_option
@click.option("--seconds", type=click.IntRange(10, 120), default=30, show_default=True, help="How long to watch.")
@click.option("--forget", is_flag=True, help="Delete the floor that was learned.")
def command(recording: str | None, config: ChairConfig, seconds: int, forget: bool) -> None:
    """Say whether the detector can use a floor, and learn it if that is what it takes.

    Drive by the chair's own joystick, always with 1.5 m of open floor ahead and 0.5 m to each side. This command never
    moves the chair. RECORDING is a video of such a drive; without it the camera is used. Exits 1 for an unusable floor.
    """
    if forget:
        with devices_free(config):
            (config.data / FLOOR_FILE).unlink(missing_ok=True)
        click.echo("No floor is stored now.")
        return
    cv2.setNumThreads(1)
    with devices_free(config):
        _calibrate(recording or str(config.camera.source), config, seconds)


def _calibrate(source: str, config: ChairConfig, seconds: int) -> None:
    camera = load_calibration(config).camera or CameraCalibration()
    footage = open_footage(source)
    if footage.kind == "camera":
        click.echo(f"Drive by the chair's own joystick for {seconds} s, always with 1.5 m of open floor ahead.")
    survey = survey_floor(_moving_frames(footage, camera, seconds), camera)

    click.echo(f"With nothing learned, the chair would brake in {survey.stops_before:.1%} of these frames.")
    if not survey.usable:
        raise UserError(
            f"This floor is not usable: once learned it still brakes in {survey.stops_after:.1%} of frames, and the "
            f"limit is {USABLE_STOP_SHARE:.0%}. Nothing was changed. Keep further from walls and try again, or find "
            "the cause with `chair see --overlay`."
        )
    if survey.floor:
        save_floor(config.data, survey.floor)
        click.echo(f"With this floor learned, in {survey.stops_after:.1%}. It is usable.")
        if survey.floor.pattern:
            click.echo("Its pattern is now ignored, and so is anything lower than the camera in the pattern's colours.")
    else:
        click.echo("This floor is usable as it is, so nothing was changed.")


def _moving_frames(footage: Footage, camera: CameraCalibration, seconds: int) -> list[Image]:
    """A few frames a second, less those in which the chair stood still."""
    prepare, motion = to_pinhole(camera), PictureMotion()
    frames: list[Image] = []
    started_s, slot, blind = math.inf, -1, 0
    for index, (_, picture) in enumerate(footage.pictures):
        now_s = time.monotonic() if footage.kind == "camera" else index / (footage.frames_per_s or KEPT_PER_S)
        started_s = min(started_s, now_s)
        if now_s - started_s >= seconds:
            break
        if slot != (slot := round((now_s - started_s) * KEPT_PER_S)):
            image = prepare(picture)
            blind += is_blind(shrink(image))
            _, still = motion.update(image)
            if not still:
                frames.append(image)
    if blind > slot / 2:
        raise UserError("The camera saw nothing in most frames. Uncover it or add light, and try again.")
    if len(frames) < LEAST_MOVING_FRAMES:
        raise UserError("The picture hardly moved. Drive over the floor for the whole time, and try again.")
    return frames
