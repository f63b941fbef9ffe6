"""A USB cable between a board and a real serial port: a pty behind a link that outlives an unplug."""

import contextlib
import os
import pty
import select
import termios
import threading
import time
import tty

from tests.hardware.waiting import PATIENCE_S


class Cable:
    def __init__(self, board, path, baud=termios.B115200, boot_s=None):
        """With `boot_s`, opening the port resets the board, and it hears and says nothing for that long."""
        self.board, self.path = board, path
        self.lock = threading.RLock()
        self.now_s = 0.0
        self._baud, self._boot_s = baud, boot_s
        self._deaf_until_s = 0.0
        self.plug()

    def plug(self):
        master, slave = pty.openpty()
        tty.setraw(slave)
        os.set_blocking(master, False)
        self.path.symlink_to(os.ttyname(slave))
        os.close(slave)
        self._master, self._is_open = master, False

    def unplug(self):
        with self.lock:
            if self._master is not None:
                self.path.unlink()
                os.close(self._master)
            self._master = None

    def carry(self, now_s, expect_bytes=0):
        """Moves what waits in each direction, and runs the board until `now_s`."""
        with self.lock:
            if expect_bytes:  # The kernel passes them through a pty a moment later.
                select.select([self._master], [], [], PATIENCE_S)
            data = self._take()
            # Two lines written in one tick can come through one at a time.
            while 0 < len(data) < expect_bytes and select.select([self._master], [], [], 2)[0]:
                if not (more := self._take()):
                    break
                data += more
            if self.now_s >= self._deaf_until_s:
                self.board.write(data)
            self.board.advance(now_s)
            self.now_s = now_s
            if now_s >= self._deaf_until_s and (data := self.board.read()) and self._is_open and self._master:
                with contextlib.suppress(OSError):
                    os.write(self._master, data)
                    return True
            return False

    def _take(self):
        if self._master is None:
            return b""
        try:
            data = os.read(self._master, 4096)
        except BlockingIOError:
            data = b""
        except OSError:  # Nobody has the port open.
            self._is_open = False
            return b""
        if not self._is_open and self._boot_s is not None:
            self.board.reset()
            self._deaf_until_s = self.now_s + self._boot_s
        self._is_open = True
        if data and termios.tcgetattr(self._master)[5] != self._baud:  # Each end hears only junk.
            os.write(self._master, b"\0")
            return b"\xf8" * len(data)
        return data

    @contextlib.contextmanager
    def in_real_time(self):
        """On a starved machine the board's clock runs slow. Catching up would keep it from answering."""
        done = threading.Event()

        def run():
            last_s = time.monotonic()
            while not done.wait(0.005):
                before_s, last_s = last_s, time.monotonic()
                self.carry(self.now_s + min(last_s - before_s, 0.015))

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield self
        finally:
            done.set()
            thread.join()
            self.unplug()
