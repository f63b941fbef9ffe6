import contextlib
import os
import signal
import socket

from tests.hardware.boards import is_safe
from tests.hardware.chain import Chain
from tests.hardware.waiting import wait_for

BRAKES_S = 0.23  # the firmware's time-out, a line on the wire, and one code of the ramp
SAFE_S = 0.42  # and the whole ramp from the uncalibrated chair's stick of 0.4


def test_row_03_the_chair_drives_and_every_failure_ends_centred_and_open(tmp_path, monkeypatch):
    with contextlib.ExitStack() as stack:
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        systemd.bind("")  # The kernel picks a free abstract name.
        monkeypatch.setenv("NOTIFY_SOCKET", f"@{systemd.getsockname()[1:].decode()}")
        chain = Chain(tmp_path, stack)
        chain.wants_motion = True
        wait_for(lambda: chain.nano.chair.driven_m > 0.7 and any(view.steps > 5 for view in chain.hub.routes.values()))
        assert max(max(sample.codes) for sample in chain.nano.samples) == 149
        assert b"WATCHDOG=1" in systemd.recv(100, socket.MSG_DONTWAIT)

        def freeze():
            chain.process.send_signal(signal.SIGSTOP)
            os.waitpid(chain.process.pid, os.WUNTRACED)

        def thaw():
            chain.process.send_signal(signal.SIGCONT)

        def stays_stopped(mend):
            first = len(chain.nano.samples)
            mend()
            stamp_s = wait_for(lambda: chain.status and chain.status.mode != "auto" and chain.status.stamp_s)
            status = wait_for(lambda: (status := chain.status) and status.stamp_s > stamp_s + 0.7 and status)
            assert all(map(is_safe, chain.nano.samples[first:]))
            return status

        for name, failure, mend in [
            ("freeze", freeze, thaw),
            ("unplug", chain.cable.unplug, chain.cable.plug),
            ("kill", chain.kill, chain.boot),
        ]:
            brakes_s, safe_s = chain.stop_by(failure)
            print(f"{name}: brakes after {brakes_s:.3f} s, centred and open after {safe_s:.3f} s")
            assert brakes_s < BRAKES_S and safe_s < SAFE_S
            stays_stopped(mend)

        # This stop is the Pi's own, so its time depends on this machine; the firmware's time-out still bounds it.
        brakes_s, safe_s = chain.stop_by(lambda: setattr(chain, "camera_plugged", False))
        print(f"camera: brakes after {brakes_s:.3f} s, centred and open after {safe_s:.3f} s")
        stays_stopped(lambda: setattr(chain, "camera_plugged", True))
        assert (chain.nano.chair.contacts, chain.nano.chair.locks) == (0, 0)
