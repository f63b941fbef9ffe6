"""Where the dashboard listens, and the links to it."""

import ipaddress
import os
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click
import segno
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from pi_app.errors import UserError
from trainer_host.commands.pair import own_hosts
from trainer_host.config import DashboardConfig
from trainer_host.dashboard.access import LinkKeys, Role
from trainer_host.dashboard.certificate import own_certificate


class Site(NamedTuple):
    listener: socket.socket
    hosts: list[str]  # The first is the one in its links.
    keys: LinkKeys
    tls: ssl.SSLContext | None = None
    root: x509.Certificate | None = None  # for phones to trust, unless the certificate is the user's own

    def link(self, role: Role) -> str:
        host = f"[{self.hosts[0]}]" if ":" in self.hosts[0] else self.hosts[0]
        port = self.listener.getsockname()[1]
        return f"{'https' if self.tls else 'http'}://{host}:{port}/?key={getattr(self.keys, role)}"


def needs_tls(address: ipaddress.IPv4Address | ipaddress.IPv6Address) -> bool:
    return str(address) not in ("127.0.0.1", "::1")


@contextmanager
def open_site(config: DashboardConfig, keys: LinkKeys, keys_dir: Path) -> Iterator[Site]:
    try:
        address = ipaddress.ip_address("127.0.0.1" if config.address == "localhost" else config.address)
    except ValueError:
        raise UserError(
            f"The dashboard's address {config.address!r} is not an IP address. Use 0.0.0.0 for every interface."
        ) from None
    hosts = own_hosts("0.0.0.0") if str(address) == "0.0.0.0" else ["::1" if address.is_unspecified else str(address)]
    hosts = [host.lower() for host in (config.name, *hosts, "localhost") if host]
    tls = root = None
    if config.certificate:
        tls = _tls(Path(config.certificate), Path(config.private_key))
    elif needs_tls(address):
        path, root = own_certificate(keys_dir, hosts)
        tls = _tls(path, path)
    try:
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        listener = socket.create_server((str(address), config.port), family=family)
    except OSError as error:
        raise UserError(
            f"The dashboard cannot listen on {address}:{config.port} ({os.strerror(error.errno or 0)})."
            " Choose another --port or --address."
        ) from None
    with listener:
        yield Site(listener, hosts, keys, tls, root)


def _tls(certificate: Path, private_key: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise UserError(
            f"{certificate} and {private_key} are not a certificate and its key ({error.strerror})."
            " Give PEM files, with no password on the key."
        ) from None
    return context


def print_links(site: Site) -> None:
    """A phone cannot reach the loopback, so those links get no QR code."""
    roles: dict[Role, str] = {
        "viewer": "watches, and can stop the chair",
        "operator": "drives the chair: keep it private",
    }
    for role, about in roles.items():
        click.echo(f"{role.capitalize()} link ({about}): {site.link(role)}")
        if site.tls:
            can_draw_blocks = sys.stdout.encoding.lower().startswith("utf")
            segno.make(site.link(role), error="l").terminal(sys.stdout, border=2, compact=can_draw_blocks)
    if site.root:
        click.echo(f"The certificate's SHA-256 fingerprint: {site.root.fingerprint(hashes.SHA256()).hex(' ').upper()}")
    elif not site.tls:
        click.echo("These work on this computer only. For a phone and QR codes, add: --address 0.0.0.0")
