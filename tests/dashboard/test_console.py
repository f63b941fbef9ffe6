"""`chair console` on a pty, against the service's real socket."""

import contextlib
import os
import pty
import re
import stat
import subprocess
import sys
import threading

import pytest

from pi_app.commands.console import _lines
from pi_app.devices.console import SOCKET_FILE, connect
from pi_app.keyboard import QUESTION, Keyboard
from pi_app.records import Status
from tests.dashboard.bench import Chair
from tests.hardware.waiting import PATIENCE_S, wait_for

ANSWER = "\x1b[9;1R"
# The tests may themselves be run under tmux, which the console would rightly distrust.
CONSOLE = "import pi_app.cli, pi_app.commands.console as c; c.GO_BETWEENS = ('nothing',); pi_app.cli.main()"


class Terminal:
    def __init__(self, config):
        self.screen, self.connected = "", True
        self._master, slave = pty.openpty()
        arguments = [sys.executable, "-c", CONSOLE, "console", "--config", config]
        self.process = subprocess.Popen(arguments, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        self._thread = threading.Thread(target=self._read)
        self._thread.start()

    def type(self, keys):
        os.write(self._master, keys.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        self._thread.join()
        os.close(self._master)

    def _read(self):
        with contextlib.suppress(OSError):
            while text := os.read(self._master, 4096).decode():
                self.screen += text
                if QUESTION in text and self.connected:
                    self.type(ANSWER)


@pytest.fixture
def chair(tmp_path):
    folder = tmp_path / ("long " * 30)
    folder.mkdir()
    (folder / "chair.toml").write_text('data_dir = "data"')
    with Chair(folder).running() as chair:
        yield chair


def started_terminal(chair):
    chair.settle()
    terminal = Terminal(chair.data.parent / "chair.toml")
    wait_for(lambda: terminal.screen.count(QUESTION) > 2)
    terminal.type("\r")
    wait_for(lambda: "DRIVING" in terminal.screen)
    return contextlib.closing(terminal)


def test_row_23_start_reward_and_stop_work_from_a_plain_terminal(chair):
    with started_terminal(chair) as terminal:
        wait_for(lambda: chair.status.step > 3)
        terminal.type("ggbu")
        wait_for(lambda: "good 2    bad 0" in terminal.screen)
        terminal.type(" ")
        wait_for(lambda: "Stopped by the operator" in terminal.screen)
        terminal.type("q")
        assert terminal.process.wait(PATIENCE_S) == 0


def test_a_console_whose_ssh_connection_stalls_stops_the_chair(chair):
    with started_terminal(chair) as terminal:
        terminal.connected = False
        chair.run_for(2)
        assert chair.status.ending == "operator lost" and terminal.process.poll() is None


def test_only_the_services_user_and_group_reach_the_socket_and_junk_is_dropped(chair):
    assert stat.S_IMODE((chair.data / SOCKET_FILE).stat().st_mode) == 0o660
    with connect(chair.data) as connection:
        connection.settimeout(PATIENCE_S)
        connection.send(b"\xc1junk")
        while connection.recv(1 << 16):
            pass
    assert chair.run_for(0.2)[-1].mode == "idle"


def said(keyboard, text, stamp_s):
    return [(command.verb, command.stamp_s) for command in keyboard.read(text, Status("boot", stamp_s), stamp_s)]


def test_a_key_is_dated_by_the_last_answer_so_a_start_typed_in_a_stall_is_stale():
    keyboard = Keyboard(asks=True)
    assert keyboard.question(Status("boot", 1), 1) == QUESTION
    assert said(keyboard, ANSWER[:3], 1.1) + said(keyboard, ANSWER[3:], 1.2) == [("here", 1)]
    assert keyboard.question(Status("boot", 2), 2) and not keyboard.question(Status("boot", 3), 3)
    assert said(keyboard, f"\r\x1b[B{ANSWER}g", 60) == [("start", 1), ("here", 2), ("good", 2)]
    assert [said(keyboard, "\r", 60 + n / 2) for n in range(1, 9)] == [[]] * 8, "Enter is held down"


def test_under_tmux_the_operator_holds_a_digit_that_starts_the_chair_only_once():
    keyboard = Keyboard(asks=False)
    assert not keyboard.question(Status("boot", 1), 1) and not said(keyboard, "\r", 1)
    digit = re.search(r"Hold (\d)", keyboard.prompt(Status("boot", 1), "console 1", 1))[1]
    assert [verb for verb, _ in said(keyboard, digit * 4, 2)] == ["here", "start", "here", "here"]
    said(keyboard, "\r", 10)
    assert not said(keyboard, digit * 4, 11)


def test_the_screen_fits_a_plain_terminal_and_a_route_name_cannot_control_it():
    status = Status("boot", 1, route="\x1b]0;x\x07", readings=(0.5,) * 40, actions=("a", "b"), probabilities=(0.2, 0.8))
    mode, *lines = _lines(status, is_silent=False, prompt="")
    assert "STOPPED" in mode and all(line.isprintable() and len(line) < 80 for line in lines)
    assert "STOPPED" not in "".join(_lines(status, is_silent=True, prompt=""))
