"""The product's processes, and the disks and clocks that they are given."""

import contextlib
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

from tests.hardware.toolchain import ROOT
from tests.hardware.waiting import wait_for

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)


class Program:
    def __init__(self, arguments, log, clock=None):
        """`log` is a list that gains its lines. `clock` is a file that holds its wall clock's error."""
        self.process, self.lines = None, []
        self._arguments, self._log, self._clock = arguments, log, clock
        self._children = []  # as pidfds, which can never come to mean another process
        self._environment = os.environ | {
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPATH": f"{ROOT}:{Path(__file__).parent / 'startup'}",
            "OMP_NUM_THREADS": "1",
        }
        if clock:
            self.set_clock(0)
            self._environment |= {
                "LD_PRELOAD": str(FAKETIME),
                "FAKETIME_TIMESTAMP_FILE": str(clock),
                "FAKETIME_CACHE_DURATION": "1",
                "FAKETIME_DONT_FAKE_MONOTONIC": "1",
                "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            }

    def start(self):
        self.lines = lines = []
        self.process = process = subprocess.Popen(
            [sys.executable, "-m", *self._arguments],
            cwd=ROOT,
            env=self._environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

        def listen():
            with process.stdout:
                for line in process.stdout:
                    lines.append(line)
                    self._log.append(f"{self._arguments[0]}: {line.rstrip()}")

        threading.Thread(target=listen, daemon=True).start()

    def says(self, pattern):
        try:
            return wait_for(lambda: re.search(pattern, "".join(self.lines)))
        except AssertionError:
            raise AssertionError(f"it never said {pattern!r}, only: {''.join(self.lines[-20:])}") from None

    def child(self):
        """The process that it has started, as (pid, pidfd)."""
        pid = self.process.pid
        child = int(wait_for(lambda: Path(f"/proc/{pid}/task/{pid}/children").read_text().split())[0])
        self._children.append(os.pidfd_open(child))
        return child, self._children[-1]

    def kill(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        self.process.wait()

    def kill_with_children(self):
        if self.process and self.process.poll() is None:
            self.freeze()
            pid = self.process.pid
            self._children += map(os.pidfd_open, map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
            self.kill()
        while self._children:
            kill_child(pidfd := self._children.pop())
            os.close(pidfd)

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def refuse_writes(self, refused=True):
        """A disk with open files cannot be remounted read-only, so this stands in for one that turns so by itself."""
        limit = 0 if refused else resource.RLIM_INFINITY
        resource.prlimit(self.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))

    def set_clock(self, error_s):
        self._clock.with_suffix(".new").write_text(f"{error_s:+d}\n")
        self._clock.with_suffix(".new").replace(self._clock)


def kill_child(pidfd):
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(pidfd, signal.SIGKILL)
    select.select([pidfd], [], [])


def can_mount(folder):
    with contextlib.suppress(OSError, subprocess.CalledProcessError), Disk(folder, mounted=True):
        return True
    return False


class Disk(contextlib.AbstractContextManager):
    """A folder; if `mounted`, a small tmpfs of its own."""

    def __init__(self, folder, mounted):
        self.folder, self._mounted = folder, mounted
        self._backup = folder.with_name(f"{folder.name} backup")
        folder.mkdir(parents=True)
        if mounted:
            self._mount("-t", "tmpfs", "-o", "size=48m", "faults")

    def __exit__(self, *_):
        if self._mounted:
            subprocess.run(["umount", "--lazy", self.folder], check=True)

    def fill(self):
        with contextlib.suppress(OSError), (self.folder / "filler").open("ab", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))

    def make_room(self):
        (self.folder / "filler").unlink()

    def remount(self, mode):
        self._mount("-o", f"remount,{mode}")

    def copy_to(self, target):
        """As `cp` does, while files come and go."""
        shutil.rmtree(target, ignore_errors=True)
        with contextlib.suppress(shutil.Error):
            shutil.copytree(self.folder, target)

    def back_up(self):
        self.copy_to(self._backup)

    def restore(self):
        for path in self.folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.copytree(self._backup, self.folder, dirs_exist_ok=True)

    def _mount(self, *arguments):
        subprocess.run(["mount", *arguments, self.folder], check=True, capture_output=True)
