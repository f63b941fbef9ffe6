"""The printed chequered sheet, and what pictures of it say about the camera."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from pi_app.errors import UserError
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats, Image

SQUARES = (7, 5)
SQUARE_MM = 35  # It fits A4 and US Letter.
CORNERS = (SQUARES[0] - 1, SQUARES[1] - 1)
MAX_ERROR_PX = 0.6
MAX_ROLL_DEG = 3.0
MAX_HEIGHT_SPREAD = 0.1
MAX_FOCAL_DOUBT = 0.01

Corners = NDArray[np.float32]  # pixels of the 320x240 picture, from its centre


class Lens(NamedTuple):
    focal_px: float
    distortion: tuple[float, float]

    @property
    def fov_deg(self) -> float:
        return math.degrees(2 * math.atan(WIDTH_PX / 2 / self.focal_px))


def sheet_svg() -> str:
    width, height = (count * SQUARE_MM for count in SQUARES)
    squares = "".join(
        f'<rect x="{column * SQUARE_MM}" y="{row * SQUARE_MM}" width="{SQUARE_MM}" height="{SQUARE_MM}"/>'
        for column in range(SQUARES[0])
        for row in range(column % 2, SQUARES[1], 2)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}mm" height="{height}mm" viewBox="0 0 {width} {height}">'
        f"<style>@page {{ size: landscape; margin: 15mm }}</style>{squares}</svg>\n"
    )


def find_corners(picture: Image) -> Corners | None:
    """It searches the camera's full picture, in which a sheet on the floor is still large enough."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    found, corners = cv2.findChessboardCornersSB(grey, CORNERS, flags=cv2.CALIB_CB_ACCURACY)
    if not found:
        return None
    height, width = grey.shape
    scale = min(width / WIDTH_PX, height / HEIGHT_PX)
    return np.array((corners.reshape(-1, 2) - ((width - 1) / 2, (height - 1) / 2)) / scale, np.float32)


def fit_lens(views: Sequence[Corners]) -> Lens:
    fixed = cv2.CALIB_FIX_PRINCIPAL_POINT | cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3
    centre = np.array([WIDTH_PX - 1, HEIGHT_PX - 1], np.float32) / 2
    error_px, matrix, distortion, _, _, doubts, _, _ = cv2.calibrateCameraExtended(
        [_grid(1.0)] * len(views),
        [view + centre for view in views],
        (WIDTH_PX, HEIGHT_PX),
        np.array([[150, 0, centre[0]], [0, 150, centre[1]], [0, 0, 1]]),
        np.zeros(5),
        flags=fixed | cv2.CALIB_USE_INTRINSIC_GUESS,
    )
    if not error_px <= MAX_ERROR_PX:
        raise UserError(
            f"The sheet's corners are {error_px:.1f} pixels off any lens. Tape it to stiff card and repeat."
        )
    focal_px = float(matrix[1, 1])
    if not doubts.ravel()[1] <= MAX_FOCAL_DOUBT * focal_px:
        raise UserError("These views leave the field of view in doubt. Repeat, with the sheet closer and tilted more.")
    k1, k2 = (round(float(k), 4) for k in distortion.ravel()[:2])
    return Lens(focal_px, (k1, k2))


def fit_mounting(views: Sequence[Corners], lens: Lens, square_m: float) -> tuple[float, float]:
    """The height in metres and the pitch in degrees, from views of the sheet lying on the floor."""
    matrix = np.diag([lens.focal_px, lens.focal_px, 1.0])
    downs, places = [], []
    for view in views:
        _, turn, shift = cv2.solvePnP(_grid(square_m), view, matrix, np.array([*lens.distortion, 0, 0]))
        normal, place = np.array(cv2.Rodrigues(turn)[0])[:, 2], shift.ravel()
        downs.append(normal * np.sign(normal @ place))
        places.append(place)
    down: Floats = np.sum(downs, axis=0)
    down /= np.linalg.norm(down)
    heights_m = np.array(places) @ down
    if np.ptp(heights_m) > MAX_HEIGHT_SPREAD * heights_m.mean() or (np.array(downs) @ down).min() < 0.99:
        raise UserError("The views of the floor disagree. Lay the sheet flat, keep the chair still, and repeat.")
    roll_deg = math.degrees(math.atan2(down[0], down[1]))
    if abs(roll_deg) > MAX_ROLL_DEG:
        raise UserError(f"The camera leans {abs(roll_deg):.0f}° to one side. Level it, and repeat.")
    return float(heights_m.mean()), math.degrees(math.asin(down[2]))


def _grid(square: float) -> NDArray[np.float32]:
    points = [(column, row, 0) for row in range(CORNERS[1]) for column in range(CORNERS[0])]
    return np.array((np.array(points) - np.mean(points, axis=0)) * square, np.float32)
