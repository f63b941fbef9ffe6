import functools
import subprocess
import sys

import cv2
import pytest

from pi_app.records import CameraCalibration
from trainer_host.sim.render import Renderer
from trainer_host.sim.world import Box, StartRanges, World


@pytest.fixture(scope="session")
def room():
    """Makes the renderer of an empty room, 20 m by 6 m."""
    cv2.setNumThreads(1)

    def make(floor="carpet", seed=0, **camera):
        world = World((20, 6), floor, (Box(0, 0, 1, 1),), StartRanges((1, 1), (1, 1), (0, 0)))
        return Renderer(world, CameraCalibration(**camera), seed)

    return make


@pytest.fixture(scope="session")
def shared_room(room):
    return functools.cache(room)


@pytest.fixture
def chair(tmp_path):
    """Runs the real command line, with its data in `tmp_path / "data"`."""
    config = tmp_path / "chair.toml"
    config.write_text('data_dir = "data"')

    def run(*arguments):
        command = [sys.executable, "-m", "pi_app", *map(str, arguments), "--config", str(config)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)

    return run


@pytest.fixture
def record(tmp_path):
    def write(frames, frames_per_s=5):
        path = tmp_path / "drive.avi"
        writer = cv2.VideoWriter(
            str(path), cv2.CAP_OPENCV_MJPEG, cv2.VideoWriter.fourcc(*"MJPG"), frames_per_s, (320, 240)
        )
        for frame in frames:
            writer.write(frame)
        writer.release()
        return path

    return write
