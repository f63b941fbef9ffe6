"""Real cameras: the newest frame only, at any size, through unplugs and hangs."""

import queue
import sys
import threading
import time
from contextlib import closing
from unittest import mock

import cv2
import numpy as np
import pytest

from pi_app.config import CameraConfig, ChairConfig
from pi_app.control.controller import Controller, Limits
from pi_app.control.pilot import Choice
from pi_app.control.routes import Routes
from pi_app.devices import camera as camera_module
from pi_app.devices.camera import LiveCamera, fit_picture, to_pinhole
from pi_app.devices.real import open_camera
from pi_app.devices.ribbon_camera import ribbon_camera
from pi_app.devices.sensor import CameraSensor
from pi_app.loop import Loop
from pi_app.records import BUTTONS, CameraCalibration, Command, End, Setup
from pi_app.vision.detectors import open_detector
from pi_app.vision.sight import Frame
from tests.hardware.boards import is_safe
from tests.hardware.stream import Stream
from tests.hardware.waiting import wait_for
from trainer_host.sim.rig import RenderedCamera, Rig
from trainer_host.sim.world import load_world


def grey(level, size=(240, 320)):
    return np.full((*size, 3), level, np.uint8)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(camera_module, "REOPEN_AFTER_S", 0.02)


def write_video(path, frames_per_s, pictures):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), frames_per_s, pictures[0].shape[1::-1])
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return str(path)


def test_row_08_a_slow_reader_gets_the_newest_frame_and_never_a_queue():
    pictures = queue.Queue()

    def source():
        while (picture := pictures.get()) is not None:
            yield picture
            pictures.task_done()

    with closing(LiveCamera(source)) as camera:
        for level in range(30):
            sent_s = time.monotonic()
            pictures.put(grey(level))
        pictures.join()
        frame = camera.newest()
        assert frame.image[0, 0, 0] == 29 and frame.arrived_s >= sent_s
        assert camera.newest() is None
        pictures.put(None)


def test_row_08_a_stream_holds_no_frame_back():
    """Each frame comes through before the next is sent, so at 30 a second none can be 100 ms old."""
    with closing(Stream()) as stream, open_camera(ChairConfig(camera=CameraConfig(stream.url))) as camera:
        wait_for(lambda: stream.show(grey(0)) or camera.newest())
        for level in range(20, 200, 20):
            stream.show(grey(level))
            wait_for(lambda level=level: (frame := camera.newest()) and abs(int(frame.image[0, 0, 0]) - level) < 5)
        stream.close()


class Starter:
    asked = ()

    def commands(self):
        asked, self.asked = self.asked, ()
        return asked

    def show(self, status, image):
        self.status = status


@pytest.mark.parametrize("failure", ["frozen", "gone"])
def test_row_09_a_frozen_or_stale_picture_stops_the_chair_and_is_not_learned_from(failure):
    rig, entries, panel = Rig(load_world("office-a"), "geometry", 0, Setup()), [], Starter()
    rendered, camera = RenderedCamera(rig), mock.Mock()
    sensor = CameraSensor(camera, open_detector("default", Setup().camera))
    loop = Loop(Controller("boot", 0.0, Setup(), Limits(), Routes(), entries.append), sensor, rig.drive, [panel])
    for frame in range(60):
        now_s = rig.advance()
        if frame < 40:
            last = camera.newest.return_value = rendered.newest()
            speed = rig.arduino.stick.y
        else:
            camera.newest.return_value = Frame(last.image.copy(), now_s) if failure == "frozen" else None
        if frame == 20:
            panel.asked = [Command("start", BUTTONS, "boot", now_s)]
        loop.act(now_s, loop.sense(now_s) and Choice(2))
        camera.newest.return_value = None  # The real loop also turns between frames.
        rig.arduino.advance(now_s + 0.033)
        loop.act(now_s + 0.033, loop.sense(now_s + 0.033))
        if frame == 43:
            assert rig.arduino.stick.y < speed and speed > 0.3
    assert panel.status.fault == "camera" and is_safe(rig.arduino)
    (end,) = (entry.fact for entry in entries if isinstance(entry.fact, End))
    assert end.unsound_from_s < last.arrived_s + 0.25


def test_row_10_a_blocked_read_holds_nothing_up_and_the_camera_reopens(monkeypatch):
    monkeypatch.setattr(camera_module, "STALLED_AFTER_S", 0.2)
    hung, released, done = threading.Event(), threading.Event(), threading.Event()

    def source():
        if not hung.is_set():
            hung.set()
            released.wait()
            yield grey(1)
        while not done.wait(0.005):
            yield grey(2)

    with closing(LiveCamera(source)) as camera:
        hung.wait()
        assert wait_for(camera.newest).image[0, 0, 0] == 2
        released.set()
        assert {wait_for(camera.newest).image[0, 0, 0] for _ in range(10)} == {2}
        done.set()


def test_a_camera_that_is_missing_at_first_is_opened_when_it_comes(tmp_path):
    with open_camera(ChairConfig(camera=CameraConfig(str(tmp_path / "late.avi")))) as camera:
        assert "missing" in wait_for(lambda: camera.problem)
        write_video(tmp_path / "draft.avi", 30, [grey(90, (720, 1280))] * 5)
        (tmp_path / "draft.avi").rename(tmp_path / "late.avi")
        wait_for(camera.newest)


@pytest.mark.parametrize("kind", ["rendered", "video"])
def test_row_28_every_camera_gives_each_frame_once_at_320x240(tmp_path, kind):
    config = ChairConfig(camera=CameraConfig(write_video(tmp_path / "slow.avi", 2, [grey(90, (720, 1280))] * 2)))
    with open_camera(config) as real:
        camera = real if kind == "video" else RenderedCamera(Rig(load_world("flat"), "geometry", 0, Setup()))
        frame = wait_for(camera.newest)
        assert (frame.image.shape, frame.image.dtype) == ((240, 320, 3), np.uint8)
        assert (again := camera.newest()) is None or again.arrived_s > frame.arrived_s


@pytest.mark.parametrize("size", [(720, 1280), (480, 640), (641, 481), (120, 160)])
def test_any_size_is_cropped_and_never_stretched(size):
    picture = cv2.circle(grey(0, size), (size[1] // 2, size[0] // 2), min(size) // 4, (255, 255, 255), -1)
    left, top, width, height = cv2.boundingRect((fit_picture(picture)[..., 0] > 127).astype(np.uint8))
    assert (width, left + width / 2, top + height / 2) == pytest.approx((height, 160, 120), abs=1.5)


def test_a_calibrated_lens_is_straightened():
    lens = CameraCalibration(fov_deg=90, distortion=(-0.2, 0.0))
    picture = grey(0)
    picture[:, 159 + 104 : 161 + 104] = 255  # Where that lens puts a point 116 px from the centre.
    assert to_pinhole(lens)(picture)[120, :, 0].argmax() == pytest.approx(160 + 116, abs=1)


def test_row_10_a_ribbon_camera_that_hangs_is_flushed_and_closed(monkeypatch):
    library = mock.MagicMock()
    library.Picamera2.return_value.__exit__.return_value = False
    device = library.Picamera2.return_value.__enter__.return_value
    device.sensor_resolution = (3280, 2464)
    device.wait.side_effect = [grey(7), TimeoutError]
    monkeypatch.setitem(sys.modules, "picamera2", library)
    assert [picture[0, 0, 0] for picture in ribbon_camera()] == [7]
    device.cancel_all_and_flush.assert_called_once()
    library.Picamera2.return_value.__exit__.assert_called_once()
