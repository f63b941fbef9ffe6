"""`chair see`: what the detector makes of pictures, with no chair attached."""

import json
import time
from pathlib import Path

import click
import cv2

from pi_app.commands.footage import open_footage
from pi_app.config import ChairConfig, config_option, load_calibration
from pi_app.control.backup import make_rule
from pi_app.devices.camera import to_pinhole
from pi_app.errors import UserError
from pi_app.records import CameraCalibration, MotionCalibration, Setup
from pi_app.vision.detectors import DETECTORS, open_detector
from pi_app.vision.motion import PictureMotion
from pi_app.vision.overlay import draw_overlay
from pi_app.vision.sight import Floats

BARS = "▁▂▃▄▅▆▇█"


@click.command("see")
@click.argument("path")
@config_option
@click.option("--detector", "name", type=click.Choice(DETECTORS), help="Default: the config's `camera.detector`.")
@click.option("--json", "as_json", is_flag=True, help="One object per frame: frame, readings, blind and ms.")
@click.option(
    "--overlay",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write each frame there, with its readings and the backup policy's regions. A camera keeps only its latest.",
)
def command(path: str, config: ChairConfig, name: str | None, as_json: bool, overlay: Path | None) -> None:
    """Show how far the floor reaches in 40 bins, from left to right.

    PATH is an image, a folder of images, a video, or a camera: its number, its device, a stream's URL or picamera2.
    """
    cv2.setNumThreads(1)
    calibration = load_calibration(config)
    setup = Setup(
        name or config.camera.detector,
        calibration.camera or CameraCalibration(),
        calibration.motion or MotionCalibration(),
    )
    footage = open_footage(path)
    if overlay:
        if (
            footage.kind == "images"
            and overlay.resolve() == (Path(path) if Path(path).is_dir() else Path(path).parent).resolve()
        ):
            raise UserError(f"{overlay} holds the pictures being read. Give --overlay a folder of its own.")
        overlay.mkdir(parents=True, exist_ok=True)
    detector, prepare = open_detector(setup.detector, setup.camera, config.data), to_pinhole(setup.camera)
    regions, motion = make_rule(config.safety.rule, setup).regions(), PictureMotion()

    for frame, picture in footage.pictures:
        image = prepare(picture)
        started_s = time.perf_counter()
        readings, blind, *_ = detector.detect(image)
        ms = 1000 * (time.perf_counter() - started_s)
        if footage.kind != "images":
            frozen, _ = motion.update(image)
            blind = blind or frozen
        if overlay:
            stem = "camera" if footage.kind == "camera" else frame.removesuffix(".png")
            _, png = cv2.imencode(".png", draw_overlay(image, readings, regions, blind))
            (overlay / f"{stem}.png").write_bytes(png.tobytes())
        row = {"frame": frame, "readings": readings.round(4).tolist(), "blind": blind, "ms": round(ms, 3)}
        click.echo(
            json.dumps(row)
            if as_json
            else f"{_in_words(readings, blind)}  {ms:5.2f} ms  {click.format_filename(frame)}"
        )


def _in_words(readings: Floats, blind: bool) -> str:
    bars = "".join(BARS[min(int(reading * len(BARS)), len(BARS) - 1)] for reading in readings)
    words = f"{bars}  nearest {readings.min():.2f}"
    return "blind: the chair would stop".ljust(len(words)) if blind else words
