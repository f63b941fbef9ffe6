"""The trainer's CURVE keys, and the chairs that it has paired."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import zmq

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.link.pairing import PAIRING_FORMAT, Key, Pairing
from pi_app.records import Record

KEYS_FORMAT = 1


class Keys(Record):
    format: int
    public_key: Key
    secret_key: Key
    chairs: dict[str, Key]  # public keys, by name


class Keyring:
    """It follows its file, so pairing and revoking take effect on a running trainer."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "keys.json"
        self._cached: tuple[tuple[int, int], Keys] | None = None
        if not self._path.exists():
            self._write(Keys(KEYS_FORMAT, *_new_keys(), {}))

    @property
    def keys(self) -> Keys:
        stat = self._path.stat()
        if not self._cached or self._cached[0] != (stat.st_mtime_ns, stat.st_ino):
            try:
                keys = msgspec.json.decode(self._path.read_bytes(), type=Keys)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                raise UserError(
                    f"{self._path} is damaged ({error}). Restore it, or delete it and pair again."
                ) from None
            if keys.format != KEYS_FORMAT:
                raise UserError(f"{self._path} has format {keys.format}, which this release cannot read. Upgrade it.")
            self._cached = (stat.st_mtime_ns, stat.st_ino), keys
        return self._cached[1]

    def chair_with(self, public_key: str) -> str | None:
        try:
            return next((name for name, key in self.keys.chairs.items() if key == public_key), None)
        except (OSError, UserError):
            return None  # With no keyring to go by, nobody is let in.

    def pair(self, chair: str, hosts: Sequence[str], port: int) -> Pairing:
        """Any earlier key of that name stops working."""
        keys, (public_key, secret_key) = self.keys, _new_keys()
        self._write(msgspec.structs.replace(keys, chairs={**keys.chairs, chair: public_key}))
        return Pairing(PAIRING_FORMAT, chair, tuple(hosts), port, keys.public_key, public_key, secret_key)

    def revoke(self, chair: str) -> None:
        keys = self.keys
        if chair not in keys.chairs:
            raise UserError(f"No chair is paired as {chair!r}. Paired: {', '.join(keys.chairs) or 'none'}.")
        self._write(
            msgspec.structs.replace(keys, chairs={name: key for name, key in keys.chairs.items() if name != chair})
        )

    def _write(self, keys: Keys) -> None:
        write_whole(self._path, msgspec.json.format(msgspec.json.encode(keys)), 0o600)


def _new_keys() -> tuple[str, str]:
    public_key, secret_key = zmq.curve_keypair()
    return public_key.decode(), secret_key.decode()
