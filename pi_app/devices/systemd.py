"""Tells systemd that the service is up, and that its loop still turns."""

import contextlib
import math
import os
import socket

FEED_EVERY_S = 0.25


class Watchdog:
    """Call `feed` from the loop itself, on every tick. Outside systemd it does nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._fed_s = -math.inf

    def feed(self, now_s: float) -> None:
        if self._address and now_s - self._fed_s >= FEED_EVERY_S:
            self._fed_s = now_s
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notifier:
                notifier.sendto(b"READY=1\nWATCHDOG=1", socket.MSG_DONTWAIT, self._address)
