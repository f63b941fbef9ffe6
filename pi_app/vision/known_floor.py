"""What `chair calibrate floor` learns of a hard floor: how sure an edge must be, and the colours of its pattern."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record
from pi_app.vision.sight import Image
from pi_app.vision.texture import ROWS

FLOOR_FILE = "floor.json"
FLOOR_FORMAT = 1
MOST_RISK = 0.5
LEVELS = 32  # of each of blue, green and red
COVERED_SHARE = 0.998
UNEVEN_LIGHT = 1.35  # colours within this factor of each other are the same material
_LEAN = np.ones(5, bool)  # an upright leans by up to two columns a row

Colours = tuple[Annotated[int, Meta(ge=0, lt=LEVELS**3)], ...]


class KnownFloor(Record):
    format: int
    risk: Annotated[float, Meta(gt=0, le=MOST_RISK)]
    horizon_row: Annotated[int, Meta(ge=0, lt=ROWS)]
    ground: Colours = ()
    pattern: Colours = ()


def learn_colours(pictures: Sequence[Image], is_floor: NDArray[np.bool_]) -> tuple[Colours, Colours]:
    """The fewest colours that cover nearly all of the floor shown, split into its ground and its pattern."""
    counts = np.bincount(np.concatenate([_colours(picture[is_floor]) for picture in pictures]))
    colours = np.argsort(-counts, kind="stable")
    colours = colours[: np.searchsorted(counts[colours].cumsum(), COVERED_SHARE * counts.sum()) + 1]
    logarithms = np.log(np.column_stack(np.unravel_index(colours, (LEVELS,) * 3)) + 2)
    kinships = abs(logarithms - logarithms[:200, None]).max(axis=2) < np.log(UNEVEN_LIGHT)
    alike = kinships[(kinships @ counts[colours]).argmax()]
    return tuple(colours[alike].tolist()), tuple(colours[~alike].tolist())


class PatternEraser:
    """Paints the floor's ground over its pattern.

    Whatever reaches up to the horizon stays, such as a wall, a person or a table leg. A lower thing in the pattern's
    colour does not.
    """

    def __init__(self, floor: KnownFloor) -> None:
        self._horizon_row = floor.horizon_row
        self._is_ground = np.zeros(LEVELS**3, bool)
        self._is_ground[list(floor.ground)] = True
        pattern = np.zeros((LEVELS,) * 3, bool)
        pattern.flat[list(floor.pattern)] = True
        # Neighbouring colours count too, since the light varies.
        pattern = np.asarray(sliding_window_view(np.pad(pattern, 1), (3, 3, 3)).any(axis=(3, 4, 5)))
        self._is_pattern = pattern.ravel() & ~self._is_ground

    def erase(self, picture: Image) -> Image:
        colours = _colours(picture)
        ground, pattern = self._is_ground.take(colours), self._is_pattern.take(colours)
        upright = np.pad(~ground, ((0, 0), (1, 1)), constant_values=True)  # it may lean out of the picture's side
        upright[: self._horizon_row] = True
        for row in range(self._horizon_row + 1, ROWS):
            upright[row] &= np.convolve(upright[row - 1], _LEAN, "same")
        upright = upright[:, 1:-1]
        pattern &= ~upright
        # The patches along the pattern's border blend both colours.
        flat = pattern | (_grown(pattern) & _grown(ground, 2) & ~ground & ~upright)
        if not flat.any():
            return picture
        erased = flat | (ground & _grown(flat))
        # Each erased patch takes the nearest ground, mirrored so that the ground's texture comes with it.
        sources = ground & ~erased
        if not sources.any():
            return picture
        _, labels = cv2.distanceTransformWithLabels(
            (~sources).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        nearest = np.argwhere(sources)[labels[erased].astype(int) - 1]
        mirrored = np.clip(2 * nearest - np.argwhere(erased), 0, np.subtract(sources.shape, 1))
        rows, columns = np.where(sources[tuple(mirrored.T)], mirrored.T, nearest.T)
        result = picture.copy()
        result[erased] = picture[rows, columns]
        # Mirroring brings another place's light too, and its seams would read as edges.
        weights = cv2.merge([(sources | erased).astype(np.float32)] * 4)
        near, wide = (
            np.asarray(cv2.blur(result * weights, size))[erased] / np.asarray(cv2.blur(weights, size))[erased]
            for size in ((3, 3), (15, 9))
        )
        result[erased] = np.clip(result[erased] + wide - near + 0.5, 0, 255)
        return result


def _grown(mask: NDArray[np.bool_], patches: int = 1) -> NDArray[np.bool_]:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8), iterations=patches), bool)


def _colours(patches: Image) -> NDArray[np.int32]:
    levels = (patches >> 3).astype(np.int32)
    return np.asarray((levels[..., 0] * LEVELS + levels[..., 1]) * LEVELS + levels[..., 2], np.int32)


def load_floor(data_dir: Path) -> KnownFloor | None:
    path = data_dir / FLOOR_FILE
    if not path.exists():
        return None
    try:
        floor = msgspec.json.decode(path.read_bytes(), type=KnownFloor)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is damaged ({error}). Run `chair calibrate floor --forget`.") from None
    if floor.format != FLOOR_FORMAT:
        raise UserError(f"{path} has format {floor.format}, which this release cannot read. Upgrade it.")
    return floor


def save_floor(data_dir: Path, floor: KnownFloor) -> None:
    write_whole(data_dir / FLOOR_FILE, msgspec.json.encode(floor))
