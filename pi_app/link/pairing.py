"""The file that lets one chair reach one trainer. It holds the chair's secret key."""

import json
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from pi_app.errors import UserError
from pi_app.files import read_toml, validate, write_whole
from pi_app.records import Name, Record

PAIRING_FORMAT = 1
PAIRING_FILE = "pairing.toml"

Key = Annotated[str, Meta(pattern=r"\A[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]  # Z85
Host = Annotated[str, Meta(pattern=r"\A[0-9A-Za-z][0-9A-Za-z._-]{0,252}\Z")]


class Pairing(Record):
    format: int
    chair: Name
    hosts: Annotated[tuple[Host, ...], Meta(min_length=1, max_length=16)]  # tried in turn
    port: Annotated[int, Meta(ge=1, le=65535)]
    trainer_key: Key
    public_key: Key
    secret_key: Key


def read_pairing(path: Path) -> Pairing:
    table = read_toml(path)
    if "secret_key" not in table:
        raise UserError(f"{path} is not a pairing file. Make one with `chair-trainer pair NAME`.")
    if table.get("format") != PAIRING_FORMAT:
        raise UserError(f"{path} has format {table.get('format')!r}, which this release cannot read. Upgrade it.")
    return validate(table, Pairing, str(path))


def write_pairing(path: Path, pairing: Pairing, mode: int = 0o600) -> None:
    # A JSON string, number or list of strings is also TOML.
    lines = [f"{key} = {json.dumps(getattr(pairing, key), ensure_ascii=False)}\n" for key in pairing.__struct_fields__]
    write_whole(path, "".join(["# Keep this file private: it holds the chair's secret key.\n", *lines]).encode(), mode)


def installed_pairing(data_dir: Path) -> Pairing | None:
    return read_pairing(data_dir / PAIRING_FILE) if (data_dir / PAIRING_FILE).exists() else None
