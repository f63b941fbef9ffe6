"""`chair pair`: install a pairing file."""

from pathlib import Path

import click
import msgspec

from pi_app.config import ChairConfig, config_option
from pi_app.errors import UserError
from pi_app.files import validate
from pi_app.link.pairing import PAIRING_FILE, Pairing, installed_pairing, read_pairing, write_pairing
from pi_app.setup.service import SERVICE_DATA, devices_free


@click.command("pair")
@click.argument("file", type=click.Path(path_type=Path), required=False)
@click.option("--host", help="Try this name or address for the trainer first.")
@config_option
def command(file: Path | None, host: str | None, config: ChairConfig) -> None:
    """Install FILE, made on the trainer by `chair-trainer pair NAME`.

    With only --host, keep the installed keys and follow the trainer to a new address.
    """
    pairing = read_pairing(file) if file else installed_pairing(config.data)
    if not (pairing and (file or host)):
        raise UserError("Give the FILE that `chair-trainer pair NAME` made, or, once paired, a new --host.")
    if host:
        hosts = list(dict.fromkeys([host, *pairing.hosts]))[:16]
        pairing = validate({**msgspec.structs.asdict(pairing), "hosts": hosts}, Pairing, "--host")
    with devices_free(config):
        # The installed service reads it through its group.
        write_pairing(config.data / PAIRING_FILE, pairing, 0o640 if config.data == SERVICE_DATA else 0o600)
    click.echo(f"Paired as {pairing.chair!r} with the trainer at {', '.join(pairing.hosts)}, port {pairing.port}.")
    if config.data != SERVICE_DATA:
        click.echo("Restart `chair run`, if it is running.")
    if file:
        click.echo(f"Delete {file}: it holds this chair's secret key.")
