import time
from itertools import chain
from unittest import mock

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from pi_app.commands.calibrate import command as calibrate
from pi_app.commands.calibrations import camera as camera_command
from pi_app.config import JoystickCalibration, load_calibration, load_config
from pi_app.errors import UserError
from pi_app.records import CameraCalibration, MotionCalibration
from pi_app.setup import sheet
from pi_app.setup.coverage import check_coverage, hidden_by_feet
from pi_app.vision.geometry import CameraGeometry
from pi_app.vision.sight import Frame
from tests.hardware import sheets
from tests.hardware.boards import Nano, eeprom_image
from tests.hardware.cable import Cable
from tests.hardware.waiting import wait_for

BENCHMARK_CHAIR = "0.64\n0.32\n0.32\n5.556\n6.283\n0.27\n"


@pytest.fixture
def config_path(tmp_path):
    path = tmp_path / "chair.toml"
    path.write_text(f'data_dir = "data"\ndrive.port = "{tmp_path / "nano"}"')
    return path


def run(config_path, arguments, answers=""):
    arguments = [*arguments.split(), "--config", str(config_path)]
    result = CliRunner().invoke(calibrate, arguments, answers, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return load_calibration(load_config(config_path))


def test_the_camera_is_measured_from_pictures_of_the_sheet(config_path, monkeypatch):
    pictures, last = sheets.held_up(105, -0.08), []
    floor = chain.from_iterable([picture] * 2 for picture in sheets.on_floor(105, -0.08, 0.55, 42))

    def newest():
        if len(last) == 0:
            last.extend([next(pictures)] * 2)
        return Frame(last.pop(), time.monotonic())

    def lay_down(*_, **__):
        last[:] = [next(floor), next(floor)]

    monkeypatch.setattr(camera_command, "LiveCamera", mock.Mock(**{"return_value.newest": newest}))
    monkeypatch.setattr(camera_command.click, "prompt", lay_down)
    monkeypatch.setattr(camera_command, "PATIENCE_S", 120)
    camera = run(config_path, "camera --square 35 --behind-front 0.2 --feet-height 0.15 --feet-width 0.4").camera
    assert camera.height_m == pytest.approx(0.55, abs=0.01)
    assert (camera.pitch_deg, camera.fov_deg) == pytest.approx((42, 105), abs=1)
    assert camera.distortion == pytest.approx((-0.08, 0), abs=0.015)
    assert camera.hidden_below[0] == 0 < camera.hidden_below[20]
    assert cv2.imread(str(config_path.parent / "data/camera.png")).shape == (240, 320, 3)


def test_a_leaning_camera_is_refused():
    views = [sheet.find_corners(picture) for picture in sheets.on_floor(100, 0, 0.5, 40, roll_deg=6)]
    with pytest.raises(UserError, match="leans 6°"):
        sheet.fit_mounting(views, sheet.Lens(134.3, (0, 0)), 0.035)


def test_the_mask_covers_the_toes_and_little_more():
    camera = CameraCalibration(behind_front_m=0.2)
    toes = CameraGeometry(CameraCalibration(height_m=0.5 - 0.15))
    _, row_px = toes.to_picture(np.array(0.2), np.array(0.0))
    assert 0 < hidden_by_feet(camera, 0.15, 0.4)[20] - (1 - row_px / 240) < 0.06
    assert hidden_by_feet(camera, 0, 0.4) is None


@pytest.mark.parametrize(
    ("camera", "complaint"),
    [
        (CameraCalibration(fov_deg=50), "misses the first"),
        (CameraCalibration(fov_deg=70, pitch_deg=10), "misses the first"),
        (CameraCalibration(hidden_below=(0.5,) * 40), "misses the first"),
        (CameraCalibration(fov_deg=70, pitch_deg=70), "Tilt the camera up"),
    ],
)
def test_a_view_that_does_not_cover_the_stopping_corridor_is_refused(camera, complaint):
    check_coverage(CameraCalibration(), MotionCalibration())
    with pytest.raises(UserError, match=complaint):
        check_coverage(camera, MotionCalibration())


def test_a_tape_measure_recovers_the_benchmark_chair(config_path):
    motion = run(config_path, "motion", "nan\n" + BENCHMARK_CHAIR).motion
    assert motion == MotionCalibration(corner_radius_m=0)


def test_joystick_volts_reach_the_eeprom_and_take_the_motion_calibration_back(config_path):
    run(config_path, "motion", BENCHMARK_CHAIR)
    with Cable(Nano(), config_path.with_name("nano")).in_real_time() as cable:
        calibration = run(config_path, "joystick", "5\n2.5\n1.5\n3.6\n1.5\n")
        wait_for(lambda: cable.board.eeprom == eeprom_image(128, 51, invert_x=1, ramp=1500))
    assert not any(sample.relay_closed for sample in cable.board.samples)
    assert (calibration.joystick, calibration.motion) == (JoystickCalibration(128, 51, True, False, 1500), None)


def test_the_thesis_volts_give_the_default_codes():
    from pi_app.commands.calibrations.joystick import from_volts

    assert from_volts(5, 2.45, 3.7, 3.65, 2) == JoystickCalibration()


@pytest.mark.parametrize(
    ("volts", "complaint"), [("5 2.5 2.5 3.7", "moved only"), ("5 1 3 3", "does not fit"), ("5 2.5 3.7 3.7", "Plug")]
)
def test_nothing_is_stored_from_bad_volts_or_with_no_arduino(config_path, volts, complaint):
    with pytest.raises(UserError, match=complaint):
        run(config_path, "joystick", volts.replace(" ", "\n") + "\n\n")
    assert not (config_path.parent / "data").exists()
