"""The installed service holds the camera and the Arduino, so set-up pauses it."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from pi_app.errors import UserError

if TYPE_CHECKING:  # `make flash` runs before the config's libraries are installed.
    from pi_app.config import ChairConfig

SERVICE = "chair.service"
SERVICE_DATA = Path("/var/lib/wheelchair-rl/chair")


@contextmanager
def service_paused() -> Iterator[None]:
    query = ["systemctl", "is-active", SERVICE]
    state = subprocess.run(query, capture_output=True, text=True).stdout if shutil.which("systemctl") else ""
    if state.strip() not in ("active", "activating"):
        yield
        return
    systemctl = ["systemctl"] if os.geteuid() == 0 else ["sudo", "systemctl"]
    print(f"Pausing {SERVICE}", flush=True)
    if subprocess.run([*systemctl, "stop", SERVICE]).returncode:
        raise UserError(f"{SERVICE} could not be stopped. Run `sudo systemctl stop chair` first.")
    try:
        yield
    finally:
        subprocess.run([*systemctl, "start", "--no-block", SERVICE])


def devices_free(config: "ChairConfig") -> AbstractContextManager[None]:
    """Pauses the service if this is its config. It starts again idle, with any new calibration or pairing."""
    return service_paused() if config.data == SERVICE_DATA else nullcontext()
