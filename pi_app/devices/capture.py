"""Pictures through OpenCV: from a webcam, a stream, or a video file played at its own pace."""

import itertools
import os
import time
from collections.abc import Generator
from pathlib import Path

import cv2
import numpy as np

from pi_app.devices.camera import Pictures
from pi_app.devices.finding import holders_of
from pi_app.errors import UserError
from pi_app.vision.sight import Image

READ_TIMEOUT_S = 2
WEBCAM_MODE = {
    cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"MJPG"),
    cv2.CAP_PROP_FRAME_WIDTH: 640,  # Many webcams crop their sensor below this.
    cv2.CAP_PROP_FRAME_HEIGHT: 480,
    cv2.CAP_PROP_FPS: 30,
    cv2.CAP_PROP_BUFFERSIZE: 2,  # One would halve the frame rate.
}


def webcam(device: Path) -> Pictures:
    if not device.exists():
        raise UserError(f"The camera {device} is missing. Plug it in, or correct `camera.source`.")
    if not os.access(device, os.R_OK | os.W_OK):
        raise UserError(f"{device}: permission denied. Run `sudo adduser $USER video` and log in again.")
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(READ_TIMEOUT_S))
    capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    for setting, value in WEBCAM_MODE.items():
        capture.set(setting, value)
    if (yield from _drain(capture)):
        return
    if holders := holders_of(device):
        raise UserError(f"The camera {device} is busy: {' and '.join(holders)} has it open. Stop that first.")
    raise UserError(
        f"{device} gives no frames. If the service is using it, run `sudo systemctl stop chair`. "
        'For a ribbon camera, set `camera.source = "picamera2"`.'
    )


def stream(url: str) -> Pictures:
    # By default FFmpeg studies a stream for seconds, and then hands over those old frames.
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "fflags;nobuffer|probesize;32|analyzeduration;1")
    timeout_ms = READ_TIMEOUT_S * 1000
    options = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, timeout_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, timeout_ms]
    if not (yield from _drain(cv2.VideoCapture(url, cv2.CAP_FFMPEG, [*options, cv2.CAP_PROP_N_THREADS, 1]))):
        raise UserError("The camera's stream is missing or gives no frames. Start it, or correct `camera.source`.")


def video(path: Path) -> Pictures:
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    frames_per_s = capture.get(cv2.CAP_PROP_FPS)
    if not frames_per_s > 0:
        raise UserError(f"{path} is missing or is not a video. Correct `camera.source`.")
    for due_s, picture in zip(itertools.count(time.monotonic(), 1 / frames_per_s), _drain(capture)):
        time.sleep(max(0.0, due_s - time.monotonic()))
        yield picture


def _drain(capture: cv2.VideoCapture) -> Generator[Image, None, bool]:
    """Every picture as soon as it comes, so that none waits in a queue. Returns whether there were any."""
    worked = False
    try:
        while (result := capture.read())[0]:
            worked = True
            yield np.asarray(result[1])
    finally:
        capture.release()
    return worked
