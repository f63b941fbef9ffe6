"""`chair-trainer pair`: make the file that lets one chair in."""

from __future__ import annotations

import re
import socket
from pathlib import Path
from typing import TYPE_CHECKING

import click
import ifaddr

from pi_app.errors import UserError
from pi_app.files import validate
from pi_app.link.pairing import Host, write_pairing
from trainer_host.commands.options import config_option

if TYPE_CHECKING:
    from trainer_host.config import TrainerConfig


def own_hosts(listening_on: str) -> list[str]:
    """Its addresses now, its name for when they change, and last the loopback, for a chair on this machine."""
    if listening_on not in ("0.0.0.0", "*"):
        return [listening_on]
    addresses = [str(ip.ip) for adapter in ifaddr.get_adapters() for ip in adapter.ips if ip.is_IPv4]
    routable = [address for address in addresses if not address.startswith(("127.", "169.254."))]
    name = re.sub(r"[^0-9A-Za-z-]", "", socket.gethostname().partition(".")[0]).strip("-") or "localhost"
    return [*routable[:8], f"{name}.local", "127.0.0.1"]


@click.command("pair")
@click.argument("name")
@click.option(
    "--host", multiple=True, help="A name or address at which the chair finds this machine. Default: all of its own."
)
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="Where to write it. Default: NAME.pairing.toml."
)
@click.option("--revoke", is_flag=True, help="Shut the chair NAME out instead.")
@config_option
def command(name: str, host: tuple[str, ...], out: Path | None, revoke: bool, config: TrainerConfig) -> None:
    """Write one file with this trainer's address and keys, for the chair NAME. It replaces any earlier one."""
    from trainer_host.server.keys import Keyring

    if not re.fullmatch(r"\w[\w -]{0,39}", name):
        raise UserError(f"{name!r} cannot name a chair. Use up to 40 letters, digits, spaces, hyphens and underscores.")
    keyring = Keyring(config.link.keys_dir)
    if revoke:
        keyring.revoke(name)
        click.echo(f"{name!r} can no longer connect.")
        return
    if not config.link.port:
        raise UserError("`link.port` is 0, so a chair could not find it. Give a fixed port.")
    hosts = validate(list(host or own_hosts(config.link.address))[:16], list[Host], "--host")
    out = out or Path(f"{name}.pairing.toml")
    out.touch(0o600)  # Find out that it cannot be written before the chair's old key is replaced.
    write_pairing(out, keyring.pair(name, hosts, config.link.port))
    click.echo(f"Wrote {out}, for {', '.join(hosts)} on port {config.link.port}.")
    click.echo(f"Copy it to the Pi, and there run: chair pair {out.name}")
