"""Random and damaged lines. The firmware and the simulator's model must agree on every one."""

import random

import pytest

from pi_app.devices.serial_line import Report, parse_reply, request, seal
from tests.hardware.boards import Core, Nano, is_safe
from trainer_host.sim.arduino import ArduinoModel


def damage(rng, line):
    line = bytearray(line)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at = rng.randrange(len(line) + 1)
        junk = rng.choice(
            [rng.randbytes(1), bytes([rng.choice(b" .+-019@*XYaz`{\r\n")]), b"0" * rng.randrange(40), b""]
        )
        line[at : at + rng.randrange(2)] = junk
    return bytes(line)


def random_line(rng, checked, seq, token):
    axes = [rng.choice([-1, 0, 1, rng.uniform(-1, 1), rng.uniform(-1.1, 1.1)]) for _ in "xy"]
    command = b"X%.*f Y%.*f" % (rng.randrange(6), axes[0], rng.randrange(6), axes[1])
    if rng.random() < 0.3:
        settings = rng.randrange(256), rng.randrange(90), rng.randrange(2), rng.randrange(2), rng.randrange(4100)
        arm = b"ARM %d" % token if checked else b"ARM"
        command = rng.choice([arm, arm, arm, arm, b"STOP", b"STATUS", b"GET", b"SET %d %d %d %d %d" % settings])
    if rng.random() < 0.1:
        command = damage(rng, command)
    line = request(seq - rng.choice([0] * 9 + [3]) & 0xFFFF, command) if checked else command + b"\n"
    line = damage(rng, line) if rng.random() < 0.1 else line
    return line.lower() if rng.random() < 0.1 else line


@pytest.mark.parametrize("seed", range(8))
def test_the_core_and_the_model_give_the_same_replies_and_codes(seed):
    rng = random.Random(seed)
    core, model = Core(), ArduinoModel()
    now_ms = token = driving = 0
    for step in range(1500):
        line = random_line(rng, step > 500 and rng.random() < 0.95, 64_500 + step, token)
        now_ms += rng.choice([0, 1, 7, 33, 33, 66, 66, rng.randrange(100), rng.randrange(600)])
        loop_closed = rng.random() > 0.02
        for board in core, model:
            board.write(line)
            board.advance(now_ms / 1000)
            board.stop_loop_closed = loop_closed
        replies = core.read()
        assert (replies, core.codes, core.relay_closed) == (model.read(), model.codes, model.relay_closed), line
        if isinstance(report := parse_reply(replies.strip()), Report):
            token = report.token
        driving += core.relay_closed
    assert driving > 150


def test_the_elf_and_the_model_give_the_same_codes():
    """A line takes a few milliseconds on the wire, so codes may differ by one while they ramp."""
    rng = random.Random(0)
    nano, model = Nano(), ArduinoModel()
    now_s, seen = 0.01, set()
    for step in range(40):
        x, y = rng.uniform(-1, 1), rng.uniform(-1, 1)
        line = b"ARM" if not model.relay_closed and step % 2 else b"X%.3f Y%.3f" % (x, y)
        line = rng.choices([line, b"STOP", b"X0 Y1.5"], [20, 1, 1])[0].ljust(16) + b"\n"
        nano.advance(now_s)
        nano.write(line)
        model.advance(now_s + 0.004)
        model.write(line)
        now_s += rng.choices([0.05, 0.15, 0.35, 1.1], [9, 6, 3, 1])[0]
        nano.advance(now_s)
        model.advance(now_s - 0.01)
        before = model.codes, model.relay_closed
        model.advance(now_s)
        settled = before == (model.codes, model.relay_closed)
        assert max(abs(a - b) for a, b in zip(nano.codes, model.codes, strict=True)) <= (0 if settled else 1)
        assert nano.relay_closed == model.relay_closed or not settled
        seen.add(nano.codes)
    assert len(seen) > 15


def test_no_single_flipped_bit_gets_past_the_check():
    core = Core()
    core.write(request(1, b"ARM 1"))
    line = seal(b"@2 X0.250 Y0.800")
    for bit in range(8 * len(line)):
        flipped = (int.from_bytes(line) ^ 1 << bit).to_bytes(len(line))
        if flipped.upper() != line:
            core.write(flipped + b"\n")
            assert is_safe(core)
    core.write(line + b"\n")
    assert core.relay_closed
