"""`make flash`: uploads the firmware. It needs only the standard library, because it runs before the install."""

import fcntl
import os
import subprocess
import sys
from pathlib import Path

from pi_app.devices.finding import find_port, holder_of
from pi_app.errors import UserError
from pi_app.setup.service import service_paused

BOOTLOADER_BAUDS = {"Optiboot": 115200, "the old bootloader": 57600}


def refuse_if_unavailable(port: str) -> None:
    try:
        with open(port, "rb", opener=lambda name, _: os.open(name, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)) as line:
            fcntl.flock(line, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(f"{port} is in use by {holder_of(Path(port))}. Stop it first.") from None
    except PermissionError:
        raise UserError(f"{port}: permission denied. Run `sudo adduser $USER dialout` and log in again.") from None
    except OSError as error:
        raise UserError(f"{port}: {error.strerror}. Plug the Arduino in, or give another PORT.") from None


def flash(image: str, port_name: str) -> None:
    port = find_port(port_name)
    with service_paused():
        refuse_if_unavailable(port)
        for bootloader, baud in BOOTLOADER_BAUDS.items():
            print(f"Uploading to {port} at {baud} baud, for {bootloader}", flush=True)
            line = ["-c", "arduino", "-x", "attempts=2", "-P", port, "-b", str(baud)]
            upload = ["avrdude", "-qq", "-p", "atmega328p", *line, "-D", "-U", f"flash:w:{image}:i"]
            result = subprocess.run(upload, capture_output=True, text=True)
            if result.returncode == 0:
                print("The firmware is uploaded and verified.")
                return
    complaint = result.stderr.strip().partition("\n")[0]
    raise UserError(f"No bootloader took the upload ({complaint}). Check that {port} is a Nano with an ATmega328P.")


if __name__ == "__main__":
    try:
        flash(*sys.argv[1:])
    except UserError as error:
        sys.exit(f"flash: {str(error).replace('`drive.port`', 'PORT')}")
