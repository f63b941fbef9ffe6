"""The doctor's checks of the Pi itself. Each returns what it found, or raises UserError with the fix."""

import os
import shutil
import subprocess
from pathlib import Path

from pi_app.config import ChairConfig
from pi_app.errors import UserError

NETWORK_DEVICES = Path("/sys/class/net")
LEAST_FREE_MB = 200
UNDER_VOLTAGE_NOW, UNDER_VOLTAGE_SINCE_BOOT, THROTTLED_NOW = 1 << 0, 1 << 16, 1 << 2


def permissions(config: ChairConfig) -> str:
    """Those of each device are checked with that device."""
    folder = next(folder for folder in (config.data, *config.data.parents) if os.access(folder, os.F_OK))
    if not (folder.is_dir() and os.access(folder, os.R_OK | os.W_OK | os.X_OK)):
        raise UserError(f"{folder} cannot be written. Run `sudo adduser $USER chair` and log in again.")
    free_mb = shutil.disk_usage(folder).free >> 20
    if free_mb < LEAST_FREE_MB:
        raise UserError(f"{folder} has only {free_mb} MB free. Make room for the journal.")
    return f"{config.data} is writable, with {free_mb / 1024:.1f} GB free"


def wifi(config: ChairConfig) -> str:
    radios = sorted(path.parent.name for path in NETWORK_DEVICES.glob("*/wireless"))
    for radio in radios:
        answer = _ask("iw", "dev", radio, "get", "power_save")
        if answer is None:
            raise UserError(f"The power saving of {radio} cannot be read. Run `sudo apt install iw`.")
        if answer.endswith(": on"):
            raise UserError(f"Power saving on {radio} adds about 100 ms. Run `make install-pi`, then reboot.")
    return "power saving is off" if radios else "none on this machine"


def power(config: ChairConfig) -> str:
    answer = _ask("vcgencmd", "get_throttled")
    if not (answer and answer.startswith("throttled=0x")):
        return "not checked: `vcgencmd` does not answer, so this may not be a Raspberry Pi"
    flags = int(answer.removeprefix("throttled="), 16)
    if flags & (UNDER_VOLTAGE_NOW | UNDER_VOLTAGE_SINCE_BOOT):
        when = "now" if flags & UNDER_VOLTAGE_NOW else "since the Pi was switched on"
        raise UserError(f"Under-voltage {when}. Use a charged power bank that gives 3 A, and a short, thick cable.")
    if flags & THROTTLED_NOW:
        raise UserError("The Pi is hot, and has slowed down. Fit a heat sink or open its case.")
    return "no under-voltage since the Pi was switched on"


def _ask(program: str, *arguments: str) -> str | None:
    if not (path := shutil.which(program) or shutil.which(program, path="/usr/sbin")):
        return None
    result = subprocess.run([path, *arguments], capture_output=True, text=True)
    return None if result.returncode else result.stdout.strip()
