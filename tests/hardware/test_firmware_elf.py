"""The real ELF under simavr: its pins, its SPI words, its EEPROM and its watchdog. Times are the chip's own."""

import random
from itertools import pairwise

import pytest

from pi_app.devices.serial_line import request
from tests.hardware.boards import CENTRED, DAMAGED, Nano, eeprom_image, is_safe


def run(nano, duration_s, line=b""):
    """The samples of the next stretch of time, dated from its start."""
    start_s, first = nano.now_s, len(nano.samples)
    nano.write(line)
    nano.advance(start_s + duration_s)
    return [sample._replace(at_s=sample.at_s - start_s) for sample in nano.samples[first:]]


def first_safe_s(samples):
    at = next(index for index, sample in enumerate(samples) if is_safe(sample))
    assert all(map(is_safe, samples[at:]))
    return samples[at].at_s


@pytest.fixture
def nano():
    nano = Nano()
    run(nano, 0.01)
    return nano


@pytest.fixture
def driving(nano):
    run(nano, 0.45, b"ARM\nX0.0 Y0.8\n")
    run(nano, 0.005, b"X0.0 Y0.8\n")
    assert (nano.codes, nano.relay_closed) == ((125, 125, 174, 76), True)
    return nano


def test_it_centres_the_dac_first_and_keeps_rewriting_it():
    nano = Nano()
    samples = run(nano, 0.1)
    assert first_safe_s(samples) == samples[0].at_s < 0.002
    assert max(b.at_s - a.at_s for a, b in pairwise(samples)) < 0.007
    assert {sample.spi_control & 0b0111_1100 for sample in samples} == {0b0101_0000}  # Master, mode 0, high bit first.
    assert nano.read() == b"WHEELCHAIR-RL V1\r\n"


def test_the_four_codes_move_together_and_never_jump(nano):
    samples = run(nano, 0.3, b"ARM\nX1 Y-1\n") + run(nano, 0.3, b"X1 Y-1\n") + run(nano, 0.6, b"STOP\n")
    assert (186, 64, 64, 186) in {sample.codes for sample in samples}
    assert all(a + b == c + d == 250 and a == d for a, b, c, d in (sample.codes for sample in samples))
    for before, after in pairwise(samples):
        assert abs(before.codes[0] - after.codes[0]) <= 1
        assert before.relay_closed == after.relay_closed or after.codes == CENTRED
    assert is_safe(nano)


def test_plain_silence_brakes_after_500_ms(driving):
    samples = run(driving, 1)
    assert next(sample.at_s for sample in samples if sample.codes[2] < 174) == pytest.approx(0.5, abs=0.012)
    assert first_safe_s(samples) == pytest.approx(0.9, abs=0.01)


def test_an_open_stop_loop_acts_within_3_ms_and_closing_it_never_rearms(driving):
    driving.stop_loop_closed = False
    assert first_safe_s(run(driving, 0.01)) < 0.003
    assert all(map(is_safe, run(driving, 0.05, b"ARM\nX0 Y1\n")))
    driving.stop_loop_closed = True
    assert all(map(is_safe, run(driving, 0.05, b"X0 Y1\n")))
    run(driving, 0.05, b"ARM\nX0 Y1\n")
    assert driving.relay_closed


@pytest.mark.parametrize(("interrupts", "limit_s"), [(True, 0.035), (False, 0.07)])
def test_a_hang_ends_centred_open_and_disarmed(driving, interrupts, limit_s):
    for _ in range(2):  # The watchdog must be set again after it has fired.
        driving.read()
        driving.hang(interrupts)
        assert first_safe_s(run(driving, 0.1)) < limit_s
        assert driving.read() == b"WHEELCHAIR-RL V1%s\r\n" % (b" HANG" if interrupts else b"")
        driving.stop_loop_closed = True
        assert all(map(is_safe, run(driving, 0.05, b"X0 Y1\n")))
        run(driving, 0.1, b"ARM\nX0 Y1\n")
        assert driving.relay_closed


def test_settings_reach_the_eeprom_and_the_next_boot_centres_on_them(nano):
    run(nano, 0.06, request(1, b"SET 100 40 0 1 4000"))
    assert nano.eeprom == eeprom_image(100, 40, 0, 1, 4000)
    nano.reset()
    assert {sample.codes for sample in run(nano, 0.02)} == {(100,) * 4}
    run(nano, 0.3, b"ARM\nX1 Y1\n")
    assert nano.codes == (140, 60, 60, 140)


def test_a_damaged_eeprom_refuses_arm():
    nano = Nano(DAMAGED)
    run(nano, 0.01)
    assert all(map(is_safe, run(nano, 0.05, b"ARM\nX0 Y1\n")))
    assert b"REFUSED BLOCKED EEPROM" in nano.read()


def test_each_boot_has_a_new_token(nano):
    replies = set()
    for _ in range(3):
        nano.reset()
        run(nano, 0.01)
        nano.read()
        run(nano, 0.02, request(1, b"STATUS"))
        replies.add(nano.read())
    assert len(replies) == 3


def test_row_07_boot_chatter_and_line_noise_never_engage_the_dac(nano):
    chatter = b"[    0.000000] CPU: ARMv8 Processor\r\nARM Cortex-A53\nALARM\nAT+GCAP\rX0.0 Y0.8\nraspberrypi login: "
    noise = chatter * 10 + random.Random(7).randbytes(6000) + b"a\n" * 500 + chatter
    nano.read()
    assert all(map(is_safe, run(nano, 1.8, noise)))
    assert b"WHEELCHAIR" not in nano.read()  # The flood did not starve the watchdog.
    run(nano, 0.05, b"\nARM\nX0 Y1\n")
    assert nano.relay_closed


def test_noise_does_not_keep_a_drive_alive(driving):
    assert first_safe_s(run(driving, 1, random.Random(3).randbytes(12_000))) < 0.91
