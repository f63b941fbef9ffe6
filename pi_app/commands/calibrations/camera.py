"""`chair calibrate camera`: the lens and the mounting, from a printed sheet."""

import time
from contextlib import closing
from pathlib import Path

import click
import cv2
import msgspec
import numpy as np

from pi_app.config import ChairConfig, config_option, load_calibration, save_calibration
from pi_app.devices.camera import LiveCamera, to_pinhole
from pi_app.devices.real import picture_source
from pi_app.errors import UserError
from pi_app.files import validate, write_whole
from pi_app.records import CameraCalibration, MotionCalibration
from pi_app.setup import sheet
from pi_app.setup.coverage import check_coverage, hidden_by_feet
from pi_app.setup.questions import measurement
from pi_app.setup.service import devices_free
from pi_app.vision.geometry import BIN_PX
from pi_app.vision.sight import HEIGHT_PX, Image

LENS_VIEWS = 15
FLOOR_PLACES = ("straight ahead, just past the feet", "a sheet's length to the left", "a sheet's length to the right")
PATIENCE_S = 30
STEADY_PX = 1.5
DIFFERENT_PX = 12


def _write_sheet(context: click.Context, _option: click.Parameter, path: Path | None) -> None:
    if path:
        with path.open("x") as file:
            file.write(sheet.sheet_svg())
        click.echo(f"Open {path} in a browser, print it at 100%, and tape it to stiff card.")
        context.exit()


def next_view(camera: LiveCamera, earlier: list[sheet.Corners]) -> tuple[sheet.Corners, Image]:
    """Waits for the sheet to be held steady, in a place where it has not been."""
    deadline_s = time.monotonic() + PATIENCE_S
    last = None
    while time.monotonic() < deadline_s:
        if (frame := camera.newest()) is None:
            time.sleep(0.01)
            continue
        corners = sheet.find_corners(frame.image)
        steady = corners is not None and last is not None and abs(corners - last).max() < STEADY_PX
        if steady and corners is not None and all(_apart_px(corners, view) > DIFFERENT_PX for view in earlier):
            return corners, frame.image
        last = corners
    raise UserError(
        camera.problem or f"No new view of the sheet came in {PATIENCE_S} s. Show all of it, closer and well lit."
    )


def _apart_px(one: sheet.Corners, other: sheet.Corners) -> float:
    """The corners may be listed from either end."""
    return min(float(np.linalg.norm(one - turned, axis=1).mean()) for turned in (other, other[::-1]))


def _preview(picture: Image, camera: CameraCalibration) -> bytes:
    preview = to_pinhole(camera)(picture).copy()
    for index, height in enumerate(camera.hidden_below or ()):
        preview[round(HEIGHT_PX * (1 - height)) :, index * BIN_PX : (index + 1) * BIN_PX, :2] //= 3
    return cv2.imencode(".png", preview)[1].tobytes()


@click.command("camera")
@click.option(
    "--sheet",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.svg",
    callback=_write_sheet,
    is_eager=True,
    expose_value=False,
    help="Only write the sheet to print.",
)
@measurement("--square", "Millimetres along one square of the printed sheet", 10, 200, default=sheet.SQUARE_MM)
@measurement("--behind-front", "Metres from the lens forwards to the foremost point, toes included", -0.3, 1.5)
@measurement("--feet-height", "Metres from the floor to the top of the toes, or 0 if they are out of view", 0, 1)
@measurement("--feet-width", "Metres across both footrests", 0, 1.5, default=0.45)
@config_option
def command(square: float, behind_front: float, feet_height: float, feet_width: float, config: ChairConfig) -> None:
    """Measure the camera's height, pitch, field of view and distortion, and mask the rider's feet.

    First print the sheet: `chair calibrate camera --sheet sheet.svg`. Routes must be taught again afterwards.
    """
    calibration = load_calibration(config)
    source = picture_source(config.camera.source)
    with devices_free(config), closing(LiveCamera(source, prepare=lambda picture: picture)) as live:
        click.echo("Hold the sheet close to the lens. Pause in the middle, at each edge and in each corner, tilted.")
        views: list[sheet.Corners] = []
        for count in range(1, LENS_VIEWS + 1):
            views.append(next_view(live, views)[0])
            click.echo(f"\aView {count} of {LENS_VIEWS}")
        lens = sheet.fit_lens(views)

        views = []
        for place in FLOOR_PLACES:
            click.prompt(f"Lay the sheet on the floor, {place}, and press Enter", default="", show_default=False)
            corners, picture = next_view(live, views)
            views.append(corners)
        height_m, pitch_deg = sheet.fit_mounting(views, lens, square / 1000)

        measured = {
            "height_m": round(height_m, 3),
            "pitch_deg": round(pitch_deg, 1),
            "fov_deg": round(lens.fov_deg, 1),
            "behind_front_m": behind_front,
            "distortion": lens.distortion,
        }
        click.echo(f"The camera is {height_m:.2f} m up, pitched {pitch_deg:.0f}° down, and sees {lens.fov_deg:.0f}°.")
        camera = validate(measured, CameraCalibration, "This mounting cannot be used")
        camera = msgspec.structs.replace(camera, hidden_below=hidden_by_feet(camera, feet_height, feet_width))
        check_coverage(camera, calibration.motion or MotionCalibration())
        write_whole(config.data / "camera.png", _preview(picture, camera))
        save_calibration(config, msgspec.structs.replace(calibration, camera=camera))
    click.echo(f"Stored. Check the height with a tape, and that red covers the feet in {config.data / 'camera.png'}.")
