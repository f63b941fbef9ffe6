"""What `chair calibrate floor` learns: the colours and roughness of one building's floor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record
from pi_app.vision.sight import Floats, Image

FLOOR_FILE = "floor.json"
FLOOR_FORMAT = 1
MOST_DOUBT = 50.0
LOOKS = 1 << 17  # five bits of each colour, and two of roughness
COVERED_SHARE = 0.998
BEYOND_ROWS = 8
AT_THE_CHAIR_ROWS = 2


class KnownFloor(Record):
    format: int
    doubt: Annotated[float, Meta(ge=1, le=MOST_DOUBT)]  # how many times less likely an edge is, with known floor beyond
    looks: tuple[Annotated[int, Meta(ge=0, lt=LOOKS)], ...]


def common_looks(pictures: Sequence[Image], is_floor: NDArray[np.bool_]) -> tuple[int, ...]:
    """The fewest kinds of patch that cover nearly all of the floor shown."""
    counts = np.bincount(np.concatenate([_looks(picture)[is_floor] for picture in pictures]), minlength=LOOKS)
    commonest = np.argsort(-counts, kind="stable")
    needed = np.searchsorted(counts[commonest].cumsum(), COVERED_SHARE * counts.sum()) + 1
    return tuple(np.sort(commonest[:needed]).tolist())


class FloorPrior:
    """Doubts an edge that has only known floor beyond it. The doubt is bounded, so a clear edge still wins."""

    def __init__(self, floor: KnownFloor) -> None:
        self._doubt = floor.doubt
        self._known = np.zeros(LOOKS, np.uint8)
        self._known[list(floor.looks)] = 1

    def reweigh(self, chances: Floats, picture: Image) -> Floats:
        known = self._known.take(_looks(picture))
        known = (known[:, ::2] | known[:, 1::2])[::-1].T  # by bin, and up from the bottom
        beyond = cv2.boxFilter(known, cv2.CV_32F, (BEYOND_ROWS, 1), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
        doubted = beyond > 0.8
        doubted[:, :AT_THE_CHAIR_ROWS] = False
        weighed = np.where(doubted, chances / self._doubt, chances)
        return np.asarray(weighed / weighed.sum(axis=1, keepdims=True))


def _looks(picture: Image) -> NDArray[np.int32]:
    blue, green, red, roughness = np.moveaxis(picture.astype(np.int32) >> 3, 2, 0)
    return np.asarray(blue << 12 | green << 7 | red << 2 | np.minimum(roughness >> 2, 3), np.int32)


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
