"""The service's end of `chair console`: a socket in the data folder, for the service's own user and group."""

import itertools
import math
import socket
import time
from contextlib import chdir, suppress
from pathlib import Path

import msgspec

from pi_app.records import Command, Name, Record, Status
from pi_app.vision.sight import Image

SOCKET_FILE = "console.sock"
MAX_PACKET_BYTES = 1 << 16
MOST_CONSOLES = 8
MOST_COMMANDS_PER_TICK = 8
SHOW_EVERY_S = 0.025


class Update(Record):
    sender: Name  # what the chair calls this console
    status: Status


def connect(data_dir: Path) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with chdir(data_dir):  # A socket's path may have only 107 bytes.
        connection.connect(SOCKET_FILE)
    return connection


class ConsolePanel:
    """Each packet is one whole message, and no call blocks. The caller holds the data folder's lock."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / SOCKET_FILE
        self._path.unlink(missing_ok=True)
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        with chdir(data_dir):
            self._listener.bind(SOCKET_FILE)
        self._path.chmod(0o660)  # Nobody can connect until it listens.
        self._listener.listen()
        self._listener.setblocking(False)
        self._consoles: dict[socket.socket, str] = {}
        self._numbers = itertools.count(1)
        self._shown_s = -math.inf

    def commands(self) -> list[Command]:
        commands = []
        for console, sender in list(self._consoles.items()):
            try:
                for _ in range(MOST_COMMANDS_PER_TICK):
                    command = msgspec.msgpack.decode(console.recv(MAX_PACKET_BYTES), type=Command)
                    commands.append(msgspec.structs.replace(command, sender=sender))
            except (BlockingIOError, ConnectionResetError):  # A reset comes once, ahead of a last stop still queued.
                pass
            except (OSError, msgspec.DecodeError, UnicodeDecodeError):  # A closed socket reads as an empty packet.
                del self._consoles[console]
                console.close()
        return commands

    def show(self, status: Status, image: Image | None) -> None:
        if time.monotonic() - self._shown_s < SHOW_EVERY_S:
            return
        self._shown_s = time.monotonic()
        with suppress(OSError):
            console, _ = self._listener.accept()
            console.setblocking(False)
            if len(self._consoles) < MOST_CONSOLES:
                self._consoles[console] = f"console {next(self._numbers)}"
            else:
                console.close()
        for console, sender in self._consoles.items():
            with suppress(OSError):  # One that is not reading misses this.
                console.send(msgspec.msgpack.encode(Update(sender, status)))

    def close(self) -> None:
        for connection in self._listener, *self._consoles:
            connection.close()
        self._path.unlink(missing_ok=True)
