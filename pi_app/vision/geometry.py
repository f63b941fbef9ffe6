"""Between the picture and the floor, for a calibrated camera."""

import math

import numpy as np

from pi_app.records import READINGS, CameraCalibration
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats

FAR_M = 30.0
BIN_PX = WIDTH_PX // READINGS


class CameraGeometry:
    """Floor points are metres ahead of the point under the camera, and metres to its left.

    Pixel coordinates are continuous: the picture spans 0 to 320 and 0 to 240, from its top left corner.
    """

    def __init__(self, camera: CameraCalibration) -> None:
        self.height_m = camera.height_m
        self.focal_px = WIDTH_PX / 2 / math.tan(math.radians(camera.fov_deg) / 2)
        self.sin_pitch = math.sin(math.radians(camera.pitch_deg))
        self.cos_pitch = math.cos(math.radians(camera.pitch_deg))
        self._bin_columns_px = (np.arange(READINGS) + 0.5) * BIN_PX

    def depth_m(self, ahead_m: Floats) -> Floats:
        """How far along the optical axis a floor point lies."""
        return ahead_m * self.cos_pitch + self.height_m * self.sin_pitch

    def to_floor(self, column_px: Floats, row_px: Floats) -> tuple[Floats, Floats]:
        """Pixels at or above the horizon land about FAR_M away."""
        down = (row_px - HEIGHT_PX / 2) / self.focal_px
        depth_m = self.height_m / np.maximum(self.sin_pitch + down * self.cos_pitch, self.height_m / FAR_M)
        return depth_m * (self.cos_pitch - down * self.sin_pitch), depth_m * (WIDTH_PX / 2 - column_px) / self.focal_px

    def to_picture(self, ahead_m: Floats, left_m: Floats) -> tuple[Floats, Floats]:
        """Columns and rows. Points behind the camera land far below the picture."""
        scale = self.focal_px / np.maximum(self.depth_m(ahead_m), 1e-3)
        down_m = self.height_m * self.cos_pitch - ahead_m * self.sin_pitch
        return WIDTH_PX / 2 - left_m * scale, HEIGHT_PX / 2 + down_m * scale

    def obstacles(self, readings: Floats) -> tuple[Floats, Floats]:
        """Where the floor ends, at the middle of each bin."""
        return self.to_floor(self._bin_columns_px, (1 - readings) * HEIGHT_PX)
