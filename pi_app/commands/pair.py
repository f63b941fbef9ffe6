"""`chair pair`: install a pairing file."""

from pathlib import Path

import click
import msgspec

from pi_app.config import ChairConfig, config_option
from pi_app.files import validate
from pi_app.link.pairing import PAIRING_FILE, Pairing, read_pairing, write_pairing


@click.command("pair")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--host", help="Try this name or address for the trainer first.")
@config_option
def command(file: Path, host: str | None, config: ChairConfig) -> None:
    """Install FILE, made on the trainer by `chair-trainer pair NAME`."""
    pairing = read_pairing(file)
    if host:
        hosts = list(dict.fromkeys([host, *pairing.hosts]))[:16]
        pairing = validate({**msgspec.structs.asdict(pairing), "hosts": hosts}, Pairing, "--host")
    write_pairing(config.data / PAIRING_FILE, pairing)
    click.echo(f"Paired as {pairing.chair!r} with the trainer at {', '.join(pairing.hosts)}, port {pairing.port}.")
    click.echo(f"Restart `chair run` or its service, and delete {file}: it holds this chair's secret key.")
