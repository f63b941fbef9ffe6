"""What of the floor the camera sees: past the rider's feet, and over the stopping corridor."""

import numpy as np

from pi_app.control.corridor_rule import MARGIN_M
from pi_app.control.watch import STALE_S
from pi_app.errors import UserError
from pi_app.records import READINGS, CameraCalibration, MotionCalibration
from pi_app.vision.geometry import BIN_PX, CameraGeometry
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX

MAX_UNSEEN_M = 0.3  # between the chair's front and where it sees the corridor's whole width
SPARE_M = 0.3  # beyond the stopping distance
FEET_MARGIN_M = 0.03


def hidden_by_feet(camera: CameraCalibration, height_m: float, width_m: float) -> tuple[float, ...] | None:
    """In each bin, how far up the picture a box reaches that ends at the chair's front."""
    if height_m >= camera.height_m:
        raise UserError(f"The feet, {height_m} m high, reach the camera at {camera.height_m} m. Mount it higher.")
    if not height_m * width_m:
        return None
    shadow = camera.height_m / (camera.height_m - height_m)  # The box's top hides this much more floor than it covers.
    reach_m, side_m = camera.behind_front_m + FEET_MARGIN_M, width_m / 2 + FEET_MARGIN_M
    ahead_m, left_m = CameraGeometry(camera).to_floor(*np.meshgrid(np.arange(WIDTH_PX) + 0.5, np.arange(HEIGHT_PX)))
    hidden = (ahead_m < max(reach_m, reach_m * shadow)) & (abs(left_m) < side_m * shadow)
    heights = (hidden * np.arange(HEIGHT_PX, 0, -1)[:, None]).max(axis=0).reshape(READINGS, BIN_PX).max(axis=1)
    return tuple(round(float(rows) / HEIGHT_PX, 3) for rows in heights) if heights.any() else None


def check_coverage(camera: CameraCalibration, motion: MotionCalibration) -> None:
    """Raises UserError unless the camera sees the corridor that the chair needs to stop from top speed."""
    needed_m = motion.stopping_m + motion.top_speed_m_s * (camera.latency_s + STALE_S) + SPARE_M
    half_width_m = motion.width_m / 2 + MARGIN_M
    ahead_m, left_m = np.meshgrid(np.arange(0, needed_m, 0.01), np.linspace(-half_width_m, half_width_m, READINGS))
    column_px, row_px = CameraGeometry(camera).to_picture(ahead_m + camera.behind_front_m, left_m)
    bins = np.clip(column_px // BIN_PX, 0, READINGS - 1).astype(int)
    lowest_px = HEIGHT_PX * (1 - np.array(camera.hidden_below or [0.0] * READINGS))[bins]
    if (row_px < 0).any():
        raise UserError(
            f"The camera sees {ahead_m[row_px < 0].min():.2f} m ahead, and the stopping corridor is {needed_m:.2f} m "
            "long. Tilt the camera up, or turn the chair's speed dial down."
        )
    unseen_m = ahead_m[(row_px > lowest_px) | (abs(column_px - WIDTH_PX / 2) > WIDTH_PX / 2)].max(initial=0)
    if unseen_m > MAX_UNSEEN_M:
        raise UserError(
            f"The camera misses the first {unseen_m:.2f} m of the stopping corridor, and may miss {MAX_UNSEEN_M} m. "
            "Tilt it down, mount it higher, or use a wider lens."
        )
