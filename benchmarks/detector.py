"""Measures both detectors: their time, their accuracy on the simulator's floors, and their accuracy on real footage.

FOOTAGE holds SITE/NAME.jpg with its mask SITE/NAME.png (255 is floor), and drives as videos/*.avi.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import click
import cv2
import numpy as np

from pi_app.commands.footage import open_footage
from pi_app.control.corridor_rule import FULL_FORWARD, CorridorRule
from pi_app.control.motion import Odometer
from pi_app.devices.camera import fit_picture
from pi_app.records import CameraCalibration, Setup
from pi_app.vision.detectors import DETECTORS, open_detector
from pi_app.vision.sight import HEIGHT_PX, WIDTH_PX, Floats, Image, Sight
from pi_app.vision.thesis import free_space
from trainer_host.floors.dice import Dice
from trainer_host.floors.examples import simulated_frames
from trainer_host.sim.world import Floor

Case = tuple[str, Image, Floats]  # its group, its picture and its true readings
SEED = 1_000_003  # not one that the network was trained with


def simulated_cases() -> Iterator[Case]:
    dice = Dice(SEED)
    for floor in get_args(Floor):
        for fov_deg in 120, 70:
            for _ in range(10):
                for image, blocked in simulated_frames(dice, floor, CameraCalibration(fov_deg=fov_deg), 30):
                    yield f"{floor}, {fov_deg}°", image, free_space(blocked)


def real_cases(footage: Path, eye_level: tuple[str, ...]) -> Iterator[Case]:
    rng = np.random.default_rng(SEED)
    for path in sorted(footage.glob("*/*.jpg")):
        image, mask = cv2.imread(str(path)), cv2.imread(str(path.with_suffix(".png")), cv2.IMREAD_GRAYSCALE)
        truth = free_space(mask < 128)
        if path.parent.name in eye_level:
            yield "eye level", image, truth
            continue
        yield "robot", image, truth
        yield "robot, noisy", (image + 3 * rng.standard_normal(image.shape)).clip(0, 255).astype(np.uint8), truth
        # The top of the frame, enlarged until the floor ends at a reading of 0.28, stands in for a closer view.
        thirds = int(np.clip((1 - np.median((mask >= 128)[::-1].cumprod(axis=0).mean(axis=0))) / 0.72, 0.5, 1) * 80)
        window = np.s_[: 3 * thirds, WIDTH_PX // 2 - 2 * thirds : WIDTH_PX // 2 + 2 * thirds]
        near = cv2.resize(image[window], (WIDTH_PX, HEIGHT_PX))
        truth = free_space(cv2.resize(mask[window], (WIDTH_PX, HEIGHT_PX), interpolation=cv2.INTER_NEAREST) < 128)
        yield "near", near, truth
        yield "near, dim", near // 3, truth
        yield "near, blurred", cv2.blur(near, (15, 3)), truth


def print_accuracy(cases: Iterable[Case]) -> None:
    """The detectors take turns on each frame, so both are timed under the same load."""
    detectors = {name: open_detector(name, CameraCalibration()) for name in DETECTORS}
    results, times_s = defaultdict(list), defaultdict(list)
    for group, image, truth in cases:
        for name, detector in detectors.items():
            started_s = time.thread_time()
            readings, blind, *_ = detector.detect(image)
            times_s[name].append(time.thread_time() - started_s)
            results[group, name].append((readings * (not blind), truth, np.full_like(truth, blind)))
    print("| group | detector | frames | error | missed | false stop | blind |\n|---|---|---|---|---|---|---|")
    for (group, name), rows in results.items():
        readings, truth, blind = np.moveaxis(rows, 1, 0)
        missed, false_stop = (readings > truth + 0.05)[truth < 0.5].mean(), (readings < 0.4)[truth >= 0.5].mean()
        figures = f"{abs(readings - truth).mean():.3f} | {missed:.1%} | {false_stop:.1%} | {blind.mean():.1%}"
        print(f"| {group} | {name} | {len(rows)} | {figures} |")
    print("\nMedian CPU time:", ", ".join(f"{name} {1000 * np.median(s):.2f} ms" for name, s in times_s.items()), "\n")


def backup_verdicts(video: Path, name: str) -> Iterator[tuple[str, Image, Floats]]:
    """What the backup policy would do on each frame, for the default chair and mounting at full forward stick."""
    setup = Setup()
    detector, odometer = open_detector(name, setup.camera), Odometer(setup.motion, 0.0)
    odometer.stick = FULL_FORWARD
    odometer.advance(5.0)
    for _, picture in open_footage(str(video)).pictures:
        image = fit_picture(picture)
        readings, blind, outline, suspected = detector.detect(image)
        rule = CorridorRule(setup)  # a new one, since the video's motion is not the odometer's
        rule.look(Sight(readings, 5.0 + setup.camera.latency_s, outline=outline, suspected=suspected), odometer)
        share = rule.safe_share(FULL_FORWARD)
        yield "blind" if blind else {0: "stops", 1: "clear"}.get(share, "slows"), image, readings


def print_drives(footage: Path) -> None:
    print("| video | detector | frames | slows | stops | blind |\n|---|---|---|---|---|---|")
    for video in sorted(footage.glob("videos/*.avi")):
        for name in DETECTORS:
            counts = Counter(verdict for verdict, _, _ in backup_verdicts(video, name))
            shares = " | ".join(f"{counts[verdict] / counts.total():.1%}" for verdict in ("slows", "stops", "blind"))
            print(f"| {video.stem} | {name} | {counts.total()} | {shares} |")


@click.command(help=__doc__)
@click.argument("footage", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--eye-level",
    multiple=True,
    default=("visar_stills", "mit_samples", "mittal_stock"),
    show_default=True,
    help="Sites that were not filmed from a robot.",
)
def main(footage: Path | None, eye_level: tuple[str, ...]) -> None:
    cv2.setNumThreads(1)
    print_accuracy(simulated_cases())
    if footage:
        print_accuracy(real_cases(footage, eye_level))
        print_drives(footage)


if __name__ == "__main__":
    main()
