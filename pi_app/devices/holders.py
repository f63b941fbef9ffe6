"""Which other program has a device open."""

import contextlib
import os
from pathlib import Path


def holders_of(device: Path) -> list[str]:
    """Only processes of the same user can be seen, unless this one is root."""
    target = device.resolve()
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if int(process.name) != os.getpid() and any(fd.readlink() == target for fd in (process / "fd").iterdir()):
                found.append(f"{(process / 'comm').read_text().strip()} (process {process.name})")
    return found


def holder_of(device: Path) -> str:
    return " and ".join(holders_of(device)) or "another program, probably `chair run`"
