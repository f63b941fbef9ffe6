"""The pictures behind a path that a person typed: an image, a folder of them, a video or a camera."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import cv2
import numpy as np

from pi_app.devices.real import picture_source
from pi_app.errors import UserError
from pi_app.vision.sight import Image

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp"}
SMALLEST_PX = 16


class Footage(NamedTuple):
    kind: Literal["images", "video", "camera"]
    pictures: Iterator[tuple[str, Image]]  # each with its name
    frames_per_s: float = 0.0  # of a video


def open_footage(source: str) -> Footage:
    # The decoders' own complaints would bury our one line.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    path = Path(source)
    if path.is_dir():
        files = sorted(
            file for file in path.iterdir() if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
        )
        if not files:
            raise UserError(f"{path} holds no images. Give a folder of {', '.join(sorted(IMAGE_SUFFIXES))} files.")
        return Footage("images", map(_read_image, files))
    if path.is_file() and path.suffix.lower() in IMAGE_SUFFIXES:
        return Footage("images", map(_read_image, [path]))
    if path.is_file():
        capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        if not capture.grab():
            raise UserError(f"{path} is not an image or a video that can be read. Check the file.")
        return Footage("video", _numbered(path.stem, _play(capture)), capture.get(cv2.CAP_PROP_FPS))
    if source.isdecimal() or source == "picamera2" or "://" in source or source.startswith("/dev/v"):
        return Footage("camera", _numbered("camera", _watch(source)))
    raise UserError(f"{path} does not exist. Give an image, a folder, a video, or a camera's number.")


def _read_image(path: Path) -> tuple[str, Image]:
    content = np.fromfile(path, np.uint8)
    try:
        image = cv2.imdecode(content, cv2.IMREAD_COLOR)
    except cv2.error:  # empty, or past OpenCV's limit on size
        image = None
    if image is None:
        raise UserError(f"{path} is not an image that can be read. Remove or replace it.")
    if min(image.shape[:2]) < SMALLEST_PX:
        raise UserError(f"{path} is too small to show a floor. Give a picture of about 320x240 or more.")
    return path.name, np.asarray(image, np.uint8)


def _play(capture: cv2.VideoCapture) -> Iterator[Image]:
    """From the frame already grabbed, as fast as they decode."""
    found, picture = capture.retrieve()
    while found:
        yield np.asarray(picture, np.uint8)
        found, picture = capture.read()


def _watch(source: str) -> Iterator[Image]:
    yield from picture_source(source)()
    raise UserError("The camera stopped giving frames. Check its cable.")


def _numbered(stem: str, pictures: Iterator[Image]) -> Iterator[tuple[str, Image]]:
    return zip((f"{stem}-{index:05}" for index in itertools.count()), pictures, strict=False)
