"""`make check-arm`: installs the Pi's half for aarch64, and runs its loop on an emulated Cortex-A53.

It shows that the wheels exist and that their code runs on a Pi 3's instruction set, not how fast.
"""

import shutil
import subprocess
import sys
import tomllib

from tests.hardware.toolchain import ROOT

WORK = ROOT / "build/arm"
GLIBC_MINOR = {"3.11": 36, "3.13": 41}  # Raspberry Pi OS Bookworm and Trixie
# onnxruntime crashes unless this describes an ARM processor.
CPU_INFO = (
    "processor\t: 0\nFeatures\t: fp asimd crc32\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd03\n"
)
ON_THE_PI = """
import platform, sys
from pathlib import Path
import pi_app.real_time
from pi_app.control.actor import OnnxActor, digest_of
from pi_app.control.routes import Route, Routes
from pi_app.setup.rehearsal import rehearse

model = Path(sys.argv[1]).read_bytes()
actor = OnnxActor(model, digest_of(model))  # It checks its output against the trainer's.
routes = Routes()
routes.put(Route(actor.card.task, actor))
steps = rehearse(actor.card.setup, "corridor", routes, Path(sys.argv[1]).parent, frames=40).steps
assert platform.machine() == "aarch64" and steps and all(step.by == "actor" for step in steps), steps
print(f"Python {platform.python_version()} on a Cortex-A53: the actor drove {len(steps)} steps.")
"""


def run(*command, **options):
    subprocess.run(command, check=True, **options)


def install_wheels(python, *options):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, GLIBC_MINOR[python] + 1)]
    target = ["--python-version", python, "--platform=manylinux2014_aarch64", *platforms, "--target", WORK / python]
    run(sys.executable, "-m", "pip", "install", "-q", "--only-binary=:all:", "--no-compile", *target, *options, *needs)


def unpack_debian_python():
    """Through this machine's own apt sources, with a state of its own, so it needs no root."""
    for folder in "lists/partial", "archives/partial", "root/proc":
        (WORK / folder).mkdir(parents=True)
    (WORK / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures::": "arm64",
        "Dir::State::Lists": WORK / "lists",
        "Dir::State::status": WORK / "status",
        "Dir::Cache": WORK,
        "Dir::Cache::archives": WORK / "archives",
        "Debug::NoLocking": 1,
    }
    apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
    run(*apt, "update")
    run(*apt, "install", "-y", "--download-only", "--no-install-recommends", "python3", "libstdc++6")
    for package in (WORK / "archives").glob("*.deb"):
        run("dpkg-deb", "-x", package, WORK / "root")
    if not (WORK / "root/lib").exists():
        (WORK / "root/lib").symlink_to("usr/lib")
    (WORK / "root/proc/cpuinfo").write_text(CPU_INFO)
    return (WORK / "root/usr/bin/python3").resolve()


def test_row_27_the_pis_half_resolves_for_aarch64_and_runs_on_a_cortex_a53():
    shutil.rmtree(WORK, ignore_errors=True)
    python = unpack_debian_python()
    for version in GLIBC_MINOR:
        install_wheels(version)
        print(f"The wheels for aarch64 and Python {version} resolve.", flush=True)
    simulation = ["--world", "flat", "--seed", "0", "--steps", "800", "--sensing", "geometry", "--run", WORK / "run"]
    run(sys.executable, "-m", "trainer_host", "sim", *simulation, "--json", cwd=ROOT, stdout=subprocess.DEVNULL)
    actor = next((WORK / "run").rglob("actor.onnx"))
    emulator = [shutil.which("qemu-aarch64-static"), "-cpu", "cortex-a53", "-L", WORK / "root"]
    paths = {"PYTHONPATH": f"{ROOT}:{WORK / python.name.removeprefix('python')}", "PYTHONDONTWRITEBYTECODE": "1"}
    run(*emulator, python, "-c", ON_THE_PI, actor, env=paths)
