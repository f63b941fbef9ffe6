"""Times each command as a user runs it, start-up included, on small and on large inputs."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import cv2

import pi_app.cli
import trainer_host.cli
from pi_app.records import CameraCalibration
from trainer_host.sim.render import Renderer
from trainer_host.sim.world import Pose, load_world

BIN = Path(sys.executable).parent
FRAMES = 1000
STUDY = 'command = "gym"\nbase = { env = "CartPole-v1", steps = 300 }\neach.seed = %s'
LINES = (
    "chair see frames/0.jpg",
    "chair see frames",
    "chair-trainer pair chair --config keys.toml",
    "chair-trainer sim --steps 100 --run small",
    "chair-trainer sim --steps 5000 --sensing geometry --run large",
    "chair-trainer sim --steps 3600 --sensing geometry --reward wander --learner cma",
    "chair-trainer gym CartPole-v1 --steps 300",
    "chair-trainer gym CartPole-v1 --steps 10000",
    "chair-trainer gym CartPole-v1 --steps 50000 --learner cma",
    "chair-trainer study one.toml",
    "chair-trainer study twenty.toml",
    "chair-trainer report small",
    "chair-trainer report large",
    "chair-trainer export small",
    "chair-trainer export large",
    "chair-trainer retrain large again",
)


def seconds(line: str, folder: Path) -> float:
    program, *arguments = line.split()
    began_s = time.perf_counter()
    subprocess.run([BIN / program, *arguments], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - began_s


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "frames").mkdir()
        renderer = Renderer(load_world("flat"), CameraCalibration(), 0)
        for index in range(FRAMES):
            cv2.imwrite(f"{folder}/frames/{index}.jpg", renderer.draw(Pose(2, 2, index / 100)))
        (folder / "keys.toml").write_text('link = { keys = "keys", address = "127.0.0.1" }')
        (folder / "one.toml").write_text(STUDY % [0])
        (folder / "twenty.toml").write_text(STUDY % list(range(20)))
        for program, cli in ("chair", pi_app.cli), ("chair-trainer", trainer_host.cli):
            lines = [f"{program} {name} --help" for name in ("", *cli.SUBCOMMANDS)]
            slowest_s, line = max((min(seconds(line, folder) for _ in range(3)), line) for line in lines)
            click.echo(f"{slowest_s:6.2f} s  {line}, the slowest help")
        for line in LINES:
            click.echo(f"{seconds(line, folder):6.2f} s  {line}")


if __name__ == "__main__":
    main()
