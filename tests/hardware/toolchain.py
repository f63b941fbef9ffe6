"""Builds what the firmware's tests run, and skips them, outside CI, where the tools are missing."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

ROOT = Path(__file__).parents[2]
FIRMWARE = ROOT / "arduino_firmware"
BUILD = FIRMWARE / "build"
CORE_SOURCES = ["command.cpp", "controller.cpp", "settings.cpp", "testing/core_library.cpp"]


def require(*needs):
    """Each need is a program or an absolute path."""
    if missing := [need for need in needs if not (shutil.which(need) or Path("/", need).exists())]:
        reason = f"{', '.join(missing)} not found: run `make toolchain`"
        pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


def _lock():
    BUILD.mkdir(exist_ok=True)
    return FileLock(BUILD / "tests.lock")


def _library(name, *arguments):
    require("g++")
    library = BUILD / name
    with _lock():
        sources = [*FIRMWARE.glob("*.h"), *FIRMWARE.glob("*.cpp"), *FIRMWARE.glob("testing/*.cpp")]
        if not library.exists() or library.stat().st_mtime < max(source.stat().st_mtime for source in sources):
            compiler = ["g++", "-O1", "-Wall", "-Werror", "-shared", "-fPIC", "-I.", "-o", library]
            subprocess.run([*compiler, *arguments], cwd=FIRMWARE, check=True)
    return library


@functools.cache
def core_library():
    if mutant := os.environ.get("FIRMWARE_MUTANT"):
        return Path(mutant)
    return _library("core.so", "-Wextra", "-fsanitize=undefined", "-fsanitize-undefined-trap-on-error", *CORE_SOURCES)


@functools.cache
def simavr_library():
    require("/usr/include/simavr/sim_avr.h", "/usr/include/libelf.h")
    return _library("simavr.so", "testing/simavr_library.cpp", "-lsimavr", "-lelf")


@functools.cache
def firmware_elf():
    require("make", "avr-g++", "/usr/share/arduino/Arduino.mk")
    with _lock():
        subprocess.run(["make", "-s", "-C", FIRMWARE], check=True, stdout=subprocess.DEVNULL)
    return BUILD / "firmware.elf"
