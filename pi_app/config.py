"""The Pi's settings: the TOML file that people edit, and the calibration that `chair calibrate` writes."""

import os
from pathlib import Path
from typing import Annotated, Literal

import click
import msgspec
from msgspec import Meta

from pi_app.errors import UserError
from pi_app.files import load_toml, validate, write_whole
from pi_app.records import LONGEST_ROAM_S, CameraCalibration, MotionCalibration, Record, Setup

SYSTEM_CONFIG = Path("/etc/wheelchair-rl/chair.toml")
CALIBRATION_FORMAT = 1

Place = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z", max_length=4096)]
Pin = Annotated[int, Meta(ge=2, le=27)]  # a GPIO number, not a position on the header


class CameraConfig(Record):
    source: Annotated[int, Meta(ge=0)] | Place = 0  # a webcam, "picamera2", a video file or a stream's URL
    detector: Literal["default", "thesis"] = "default"


class DriveConfig(Record):
    kind: Literal["arduino", "spidev"] = "arduino"
    port: Place = "auto"
    watchdog_pin: Pin = 25  # for `spidev`, as is the next
    stop_loop_pin: Pin = 24


class ButtonsConfig(Record):
    enabled: bool = False
    start_pin: Pin = 5
    stop_pin: Pin = 6
    good_pin: Pin = 13
    bad_pin: Pin = 19
    goal_pin: Pin = 26
    led_pin: Pin = 16
    buzzer_pin: Pin = 20
    roam_minutes: Annotated[float, Meta(ge=0, le=LONGEST_ROAM_S / 60)] = 0.0  # how long a start lets episodes follow on


class SafetyConfig(Record):
    rule: Literal["corridor", "thesis"] = "corridor"
    max_stick: Annotated[float, Meta(ge=0.1, le=0.8)] = 0.8


class JournalConfig(Record):
    max_records: Annotated[int, Meta(ge=1000, le=100_000_000)] = 500_000


class ChairConfig(Record):
    data_dir: Place = "~/.local/share/wheelchair-rl/chair"  # a relative path starts at the config file
    camera: CameraConfig = CameraConfig()
    drive: DriveConfig = DriveConfig()
    buttons: ButtonsConfig = ButtonsConfig()
    safety: SafetyConfig = SafetyConfig()
    journal: JournalConfig = JournalConfig()

    @property
    def data(self) -> Path:
        return Path(self.data_dir).expanduser()


class JoystickCalibration(Record):
    """The DAC's codes for one chair's stick. The defaults are the thesis's: 2.45 V at rest, 1.2 V either way."""

    centre: Annotated[int, Meta(ge=1, le=254)] = 125
    span: Annotated[int, Meta(ge=1, le=127)] = 61
    invert_x: bool = False
    invert_y: bool = False
    ramp_milli_per_s: Annotated[int, Meta(ge=200, le=4000)] = 2000

    def __post_init__(self) -> None:
        if not self.span <= self.centre <= 255 - self.span:
            raise ValueError("`centre` plus or minus `span` must stay within 0 to 255")


class Calibration(Record):
    """What has been measured on this chair; None until it has."""

    format: int = CALIBRATION_FORMAT
    camera: CameraCalibration | None = None
    motion: MotionCalibration | None = None
    joystick: JoystickCalibration | None = None  # An Arduino drives by its own copy, in EEPROM.

    def setup(self, detector: str) -> Setup:
        """With the defaults for whatever has not been measured."""
        return Setup(detector, self.camera or CameraCalibration(), self.motion or MotionCalibration())


config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=lambda _context, _option, path: load_config(path),
    help=f"The chair's settings. Default: {SYSTEM_CONFIG}, if it exists.",
)


def load_config(path: Path | None) -> ChairConfig:
    if path is None and not SYSTEM_CONFIG.exists():
        return ChairConfig()
    path = path or SYSTEM_CONFIG
    config = load_toml(path, ChairConfig)
    return msgspec.structs.replace(config, data_dir=os.fspath(path.absolute().parent / config.data))


def load_calibration(config: ChairConfig) -> Calibration:
    path = config.data / "calibration.json"
    if not path.exists():
        return Calibration()
    try:
        table = msgspec.json.decode(path.read_bytes(), type=dict[str, object])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and run `chair calibrate` again.") from None
    if table.get("format") != CALIBRATION_FORMAT:
        raise UserError(f"{path} has format {table.get('format')}, which this release cannot read. Upgrade it.")
    return validate(table, Calibration, str(path))


def save_calibration(config: ChairConfig, calibration: Calibration) -> None:
    write_whole(config.data / "calibration.json", msgspec.json.format(msgspec.json.encode(calibration)))
