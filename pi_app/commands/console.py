"""`chair console`: the status and the operator's keys in a terminal."""

import os
import select
import socket
import sys
import termios
import time
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import click
import msgspec

from pi_app.config import ChairConfig, config_option
from pi_app.devices.console import MAX_PACKET_BYTES, Update, connect
from pi_app.errors import UserError
from pi_app.keyboard import HELP, Keyboard
from pi_app.records import Command, Status

GO_BETWEENS = ("tmux", "screen", "mosh", "zellij")  # Each answers for a terminal that may be gone.
MODES = {"idle": "STOPPED", "auto": "DRIVING", "manual": "BY HAND", "fault": "FAULT"}
BARS = " .:-=+*#%@"
SILENT_S = 0.7
DRAW_EVERY_S = 0.1


@click.command("console")
@config_option
def command(config: ChairConfig) -> None:
    """Show the running chair's status, and take the operator's keys. It works over SSH."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UserError("The console needs a terminal. Over SSH, use `ssh -t`.")
    try:
        connection = connect(config.data)
    except PermissionError:
        raise UserError(
            f"Only the service's user and group may use {config.data}. Run `sudo adduser $USER chair` and log in again."
        ) from None
    except OSError:
        raise UserError(
            f"No chair is running on {config.data}. Run `sudo systemctl start chair`, or give its --config."
        ) from None
    with connection, _whole_screen():
        try:
            _converse(connection, Keyboard(asks=not _has_go_between()))
        except (ConnectionError, msgspec.DecodeError):
            raise UserError(
                "The service closed the console: it has stopped, is another release, or has too many consoles."
            ) from None


def _converse(connection: socket.socket, keyboard: Keyboard) -> None:
    update = _receive(connection)
    heard_s, drawn_s = time.monotonic(), 0.0
    try:
        while True:
            ready = select.select([connection, sys.stdin], [], [], DRAW_EVERY_S)[0]
            now_s, before = time.monotonic(), update.status
            if sys.stdin in ready:
                keys = os.read(sys.stdin.fileno(), 1024).decode(errors="replace")
                for said in keyboard.read(keys, update.status, now_s):
                    connection.send(msgspec.msgpack.encode(said))
                if not keys or {"q", "Q", "\x03", "\x04"} & set(keys):
                    return
            while select.select([connection], [], [], 0)[0]:
                update, heard_s = _receive(connection), now_s
            status, text = update.status, ""
            if (status.good, status.bad, status.mode) != (before.good, before.bad, before.mode):
                text, drawn_s = "\a", 0.0
            if now_s - drawn_s >= DRAW_EVERY_S:
                lines = _lines(status, now_s - heard_s > SILENT_S, keyboard.prompt(status, update.sender, now_s))
                text, drawn_s = text + "\x1b[H" + "\x1b[K\r\n".join(lines) + "\x1b[J", now_s
            print(text + keyboard.question(status, now_s), end="", flush=True)
    finally:
        if update.status.driver == update.sender:
            with suppress(OSError):
                connection.send(msgspec.msgpack.encode(Command("stop", update.sender, "", 0.0)))


def _receive(connection: socket.socket) -> Update:
    return msgspec.msgpack.decode(connection.recv(MAX_PACKET_BYTES), type=Update)


def _lines(status: Status, is_silent: bool, prompt: str) -> list[str]:
    if is_silent:
        return ["\x1b[1;7m NO SIGNAL \x1b[0m", "The chair's program does not answer. Use the chair's own stop button."]
    shares = zip(status.actions, status.probabilities, strict=False)
    lines = [
        f"Route {status.route!r}{' (deployed)' * status.deployed}    {status.kind or 'last episode'}:"
        f" step {status.step}    good {status.good}    bad {status.bad}"
        + (f"    leg {status.leg!r}" if status.leg else "")
        + (f"    {status.left_s:.0f} s left" if status.left_s else ""),
        prompt or status.message or "Ready." * status.ready,
        "",
        f"Floor  [{''.join(BARS[round(reading * (len(BARS) - 1))] for reading in status.readings or ())}]"
        f"  {status.frames_per_s:.0f} frames/s  backup: {status.backup}",
        f"Actor  {'  '.join(f'{name} {share:.0%}' for name, share in shares)}",
        "",
        *HELP,
    ]
    printable = ["".join(c if c.isprintable() else "?" for c in line) for line in lines]
    return [f"\x1b[1;7m {MODES[status.mode]} \x1b[0m", *printable]


def _has_go_between() -> bool:
    names, pid = [os.environ.get("TERM", "")], os.getppid()
    with suppress(OSError):
        while pid > 1:
            name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(")")
            names.append(name)
            pid = int(rest.split()[1])
    return any(name.lower().startswith(GO_BETWEENS) for name in names)


@contextmanager
def _whole_screen() -> Iterator[None]:
    """Raw, so that neither Ctrl-S nor Ctrl-Z can freeze it."""
    saved = termios.tcgetattr(sys.stdin)
    tty.setraw(sys.stdin)
    print("\x1b[?1049h\x1b[?25l", end="")
    try:
        yield
    finally:
        with suppress(OSError, termios.error):  # The terminal may be gone.
            print("\x1b[?25h\x1b[?1049l", end="", flush=True)
            time.sleep(0.1)  # An answer that is still on its way would land in the shell.
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, saved)
