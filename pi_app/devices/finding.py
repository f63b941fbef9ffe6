"""Where the Arduino is, and who has a device open. `make flash` uses this before anything is installed."""

import contextlib
import os
from pathlib import Path

from pi_app.errors import UserError

TERMINALS = Path("/sys/class/tty")
BRIDGE_VENDORS = {"2341", "2a03", "0403", "1a86", "10c4"}  # Arduino twice, FTDI, CH340, CP210x


def find_port(name: str) -> str:
    if name != "auto":
        return name
    found = sorted(f"/dev/{port.name}" for port in TERMINALS.glob("tty[UA]*") if _usb_vendor(port) in BRIDGE_VENDORS)
    if not found:
        raise UserError("No Arduino was found. Plug it in with a USB cable that carries data, or set `drive.port`.")
    if len(found) > 1:
        raise UserError(f"{' and '.join(found)} could each be the Arduino. Unplug one, or set `drive.port`.")
    return found[0]


def _usb_vendor(port: Path) -> str | None:
    for folder in port.resolve().parents:
        with contextlib.suppress(OSError):
            return (folder / "idVendor").read_text().strip()
    return None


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
