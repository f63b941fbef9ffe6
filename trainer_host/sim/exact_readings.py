"""The readings that a perfect detector would give, worked out with no picture."""

import math
from collections.abc import Sequence

import numpy as np

from pi_app.records import READINGS, CameraCalibration
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats
from trainer_host.sim.world import Box, Pose

Side = tuple[float, float, float]  # the floor where a dx + b dy + c >= 0, with (dx, dy) from the camera


class ExactReadings:
    """A box taller than the camera hides a convex patch of floor, bounded by at most four lines.

    Up one column of the picture, each line bounds 1 / depth from above or from below, and the row is linear in that.
    """

    def __init__(self, camera: CameraCalibration) -> None:
        self._geometry = g = CameraGeometry(camera)
        across = (WIDTH_PX / 2 - (np.arange(WIDTH_PX) + 0.5)) / g.focal_px
        self._columns = np.stack([across, np.ones(WIDTH_PX)]).astype(np.float32)
        self._bottom_per_m = (g.sin_pitch + HEIGHT_PX / 2 / g.focal_px * g.cos_pitch) / g.height_m

    def read(self, camera: Pose, boxes: Sequence[Box]) -> Floats:
        g, cos, sin = self._geometry, math.cos(camera.heading), math.sin(camera.heading)
        sides = []
        for x0, y0, x1, y1 in boxes:
            x0, y0, x1, y1 = x0 - camera.x, y0 - camera.y, x1 - camera.x, y1 - camera.y
            if max(x0 * cos, x1 * cos) + max(y0 * sin, y1 * sin) > -g.height_m:
                if x0 <= 0 <= x1 and y0 <= 0 <= y1:
                    return np.zeros(READINGS)
                sides += _hidden_patch(x0, y0, x1, y1)
        # With ahead = (depth - height sin pitch) / cos pitch, a side becomes: p across + q + r / depth >= 0.
        under_m = g.height_m * g.sin_pitch / g.cos_pitch
        to_camera = [[-sin, cos / g.cos_pitch, -cos * under_m], [cos, sin / g.cos_pitch, -sin * under_m], [0, 0, 1]]
        pqr = np.array(sides) @ to_camera
        r = pqr[:, 2:] + 1e-12
        bounds = (-pqr[:, :2] / r).astype(np.float32) @ self._columns
        nearest = np.minimum(np.where(r < 0, bounds, np.inf).reshape(-1, 4, WIDTH_PX).min(axis=1), self._bottom_per_m)
        farthest = np.where(r > 0, bounds, 0).reshape(-1, 4, WIDTH_PX).max(axis=1)
        per_m = (nearest * (nearest >= farthest)).max(axis=0, initial=0).reshape(READINGS, -1).max(axis=1).astype(float)
        rows_px = HEIGHT_PX / 2 + g.focal_px * (g.height_m * per_m - g.sin_pitch) / g.cos_pitch
        readings: Floats = np.minimum(np.maximum(1 - rows_px / HEIGHT_PX, 0), 1)
        return readings


def _hidden_patch(x0: float, y0: float, x1: float, y1: float) -> list[Side]:
    faces: list[Side] = []
    if x0 > 0 or x1 < 0:
        faces.append((1, 0, -x0) if x0 > 0 else (-1, 0, x1))
    if y0 > 0 or y1 < 0:
        faces.append((0, 1, -y0) if y0 > 0 else (0, -1, y1))
    # The corners that are furthest clockwise and anticlockwise.
    right_x, right_y = (x1 if y0 > 0 or (y1 >= 0 > x1) else x0), (y0 if x0 > 0 or (x1 >= 0 < y0) else y1)
    left_x, left_y = (x1 if y1 < 0 or (y0 <= 0 > x1) else x0), (y0 if x1 < 0 or (x0 <= 0 < y0) else y1)
    return [faces[0], faces[-1], (-right_y, right_x, 0), (left_y, -left_x, 0)]
