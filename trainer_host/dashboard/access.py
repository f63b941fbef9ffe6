"""Who may reach the dashboard: the holders of its two links, from its own page."""

import ipaddress
import secrets
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from aiohttp import web
from msgspec import Meta

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record

Role = Literal["operator", "viewer"]
Key = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]


class LinkKeys(Record):
    format: Literal[1]
    operator: Key
    viewer: Key

    def role_of(self, key: str) -> Role | None:
        given = key.encode(errors="replace")
        if secrets.compare_digest(given, self.operator.encode()):
            return "operator"
        return "viewer" if secrets.compare_digest(given, self.viewer.encode()) else None


def new_keys() -> LinkKeys:
    return LinkKeys(1, secrets.token_hex(16), secrets.token_hex(16))


def stored_keys(folder: Path, renew: bool) -> LinkKeys:
    """They are kept, so that a phone's link still works after the trainer restarts."""
    path = folder / "dashboard-links.json"
    if renew or not path.exists():
        write_whole(path, msgspec.json.encode(new_keys()), 0o600)
    try:
        return msgspec.json.decode(path.read_bytes(), type=LinkKeys)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} cannot be read ({error}). Serve once with --new-links.") from None


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def key_of(request: web.Request) -> str:
    """Never a cookie: a browser would send that on another site's behalf, and to every other port."""
    bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
    return request.match_info.get("key") or request.query.get("key") or bearer


def refuse_other_sites(request: web.Request, names: Collection[str]) -> None:
    """Another site's page shows itself by its Origin or, if it has pointed its own name here, by its Host."""
    authority = request.headers.get("Host", "").lower()
    host = authority[1:].partition("]")[0] if authority.startswith("[") else authority.partition(":")[0]
    if not (host in names or is_address(host)):
        raise web.HTTPForbidden(text="The dashboard does not go by that name. Use its link, or set `dashboard.name`.")
    own = f"{request.scheme}://{authority}"
    is_embedded = request.path != "/" and request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if request.headers.get("Origin", own).lower() != own or is_embedded:
        raise web.HTTPForbidden(text="Other sites cannot use the dashboard.")
