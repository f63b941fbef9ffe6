"""`chair doctor`: checks everything that the chair needs, and says how to mend what fails."""

import sys

import click

from pi_app.config import ChairConfig, config_option
from pi_app.errors import UserError
from pi_app.setup.service import devices_free


@click.command("doctor")
@config_option
def command(config: ChairConfig) -> None:
    """Check the chair's devices, its trainer and this machine. Nothing moves, and the service is paused meanwhile."""
    from pi_app.setup import device_checks, system_checks, trainer_check

    checks = {
        "permissions": system_checks.permissions,
        "camera": device_checks.camera,
        "drive": device_checks.drive,
        "buttons": device_checks.buttons,
        "calibration": device_checks.calibration,
        "loop": device_checks.loop,
        "trainer": trainer_check.trainer,
        "Wi-Fi": system_checks.wifi,
        "power": system_checks.power,
    }
    failures = 0
    with devices_free(config):
        for name, check in checks.items():
            try:
                verdict, text = click.style("ok  ", "green"), check(config)
            except (UserError, OSError) as error:
                verdict, text = click.style("FAIL", "red"), str(error)
                failures += 1
            click.echo(f"{verdict}  {name:<12}{text}")
    sys.exit(1 if failures else 0)
