"""A camera that is read beside the loop, so that the loop gets the newest frame and never waits for one."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing

import cv2
import numpy as np

from pi_app.errors import UserError
from pi_app.records import CameraCalibration
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Frame, Image

Pictures = Generator[Image, None, None]  # Each `next` blocks until a picture comes; it ends when the camera goes.

REOPEN_AFTER_S = 1.0
STALLED_AFTER_S = 5.0
MAX_STALLED_READERS = 4


def fit_picture(picture: Image) -> Image:
    """The middle of a picture of any size, at 320x240. Stretching it would bend the geometry."""
    height, width = picture.shape[:2]
    if (width, height) == (WIDTH_PX, HEIGHT_PX):
        return picture
    scale = min(width / WIDTH_PX, height / HEIGHT_PX)
    left, top = int((width - WIDTH_PX * scale) / 2), int((height - HEIGHT_PX * scale) / 2)
    middle = picture[top : height - top, left : width - left]
    return np.asarray(cv2.resize(middle, (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_AREA))


def to_pinhole(lens: CameraCalibration | None) -> Callable[[Image], Image]:
    """Turns what this camera gives into the 320x240 pinhole picture that the rest of the chair expects."""
    if lens is None or not any(lens.distortion):
        return fit_picture
    focal_px = CameraGeometry(lens).focal_px
    matrix = np.array([[focal_px, 0, (WIDTH_PX - 1) / 2], [0, focal_px, (HEIGHT_PX - 1) / 2], [0, 0, 1]])
    coefficients = np.array([*lens.distortion, 0, 0])
    whole, part = cv2.initUndistortRectifyMap(
        matrix, coefficients, np.eye(3), matrix, (WIDTH_PX, HEIGHT_PX), cv2.CV_16SC2
    )
    return lambda picture: np.asarray(
        cv2.remap(fit_picture(picture), whole, part, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    )


class LiveCamera:
    """Reopens a source that ends or fails. A reader stuck inside a driver is abandoned for a new one."""

    def __init__(self, source: Callable[[], Pictures], prepare: Callable[[Image], Image] = fit_picture) -> None:
        self.problem = ""  # why no frames come, and the fix
        self._source = source
        self._prepare = prepare
        self._newest: deque[Frame] = deque(maxlen=1)
        self._progress_s = 0.0
        self._readers: list[threading.Thread] = []
        self._current: threading.Thread | None = None
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep_reading, name="camera keeper", daemon=True)
        self._keeper.start()

    def newest(self) -> Frame | None:
        return self._newest.pop() if self._newest else None

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        reader, self._current = self._current, None
        if reader:
            reader.join(timeout=STALLED_AFTER_S)  # OpenCV can abort a process that exits in the middle of a read.

    def _keep_reading(self) -> None:
        while True:
            self._readers = [reader for reader in self._readers if reader.is_alive()]
            if self._current in self._readers and time.monotonic() - self._progress_s > STALLED_AFTER_S:
                self.problem = "The camera has stalled. Unplug it and plug it in again."
                self._current = None
            if self._current not in self._readers and len(self._readers) < MAX_STALLED_READERS:
                self._progress_s = time.monotonic()
                self._current = threading.Thread(target=self._read, name="camera", daemon=True)
                self._readers.append(self._current)
                self._current.start()
            if self._closing.wait(REOPEN_AFTER_S):
                return

    def _read(self) -> None:
        try:
            with closing(self._source()) as pictures:
                for picture in pictures:
                    if self._current is not threading.current_thread():
                        return
                    self._progress_s = arrived_s = time.monotonic()
                    self._newest.append(Frame(self._prepare(picture), arrived_s))
                    self.problem = ""
            self.problem = "The camera stopped giving frames. Check its cable."
        except UserError as error:
            self.problem = str(error)
        except (OSError, RuntimeError, cv2.error) as error:
            self.problem = f"The camera failed ({' '.join(str(error).split())[:200]}). Check its cable."
