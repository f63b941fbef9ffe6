"""Each rule at its exact boundary, on the firmware's core and on the simulator's model of it."""

import pytest

from pi_app.devices.serial_line import parse_reply, request, seal
from tests.hardware.boards import BLANK, CENTRED, DAMAGED, Core, eeprom_image, is_safe
from trainer_host.sim.arduino import ArduinoModel

FORWARD = (125, 125, 186, 64)


class Monitor:
    def __init__(self, board):
        self.board, self.now_ms, self.seq = board, 0, 0
        assert board.read() == b"WHEELCHAIR-RL V1\r\n"

    def plain(self, line):
        self.board.write(line + b"\n")
        return self.board.read().strip()

    def checked(self, command, seq=None):
        self.seq = self.seq + 1 if seq is None else seq
        self.board.write(request(self.seq, command))
        return parse_reply(self.board.read().strip())

    def arm(self, seq=None):
        return self.checked(b"ARM %d" % self.checked(b"STATUS").token, seq)

    def wait(self, duration_ms):
        self.now_ms += duration_ms
        self.board.advance(self.now_ms / 1000)
        return self.board.codes

    def full_ahead(self):
        self.plain(b"ARM")
        for _ in range(2):
            self.plain(b"X0 Y1")
            self.wait(250)
        assert self.plain(b"X0 Y1") == b"OK DRIVING NONE"
        assert self.board.codes == FORWARD


@pytest.fixture(params=["core", "model"])
def monitor(request):
    return Monitor(Core() if request.param == "core" else ArduinoModel())


def test_it_boots_disarmed(monitor):
    assert monitor.plain(b"X1 Y1") == b"REFUSED IDLE NONE"
    monitor.wait(100)
    assert is_safe(monitor.board)


def test_only_the_first_stick_line_closes_the_relay(monitor):
    assert monitor.plain(b"ARM") == b"OK ARMED NONE"
    assert not monitor.board.relay_closed
    monitor.plain(b"X0 Y0")
    assert monitor.board.relay_closed


@pytest.mark.parametrize(("wait_ms", "reply"), [(9999, b"OK DRIVING NONE"), (10_000, b"REFUSED IDLE TIMEOUT")])
def test_a_plain_arm_lasts_ten_seconds(monitor, wait_ms, reply):
    monitor.plain(b"ARM")
    monitor.wait(wait_ms)
    assert monitor.plain(b"X0 Y1") == reply


def test_the_ramp_takes_half_a_second_from_rest_to_full(monitor):
    monitor.plain(b"ARM")
    monitor.plain(b"X-1 Y0.5")
    assert monitor.wait(125) == (110, 140, 140, 110)
    assert monitor.wait(125) == (94, 156, 156, 94)
    monitor.plain(b"X-1 Y0.5")
    assert monitor.wait(250) == (64, 186, 156, 94)


@pytest.mark.parametrize("line", [b"", b"X0 Y1.0001", b"X0 Ynan", b"ARM", b"X0 Y" + b"0" * 45, seal(b"@1 X0 Y1")[:-1]])
def test_nothing_but_a_good_stick_line_feeds_the_plain_time_out(monitor, line):
    monitor.full_ahead()
    monitor.wait(499)
    assert not monitor.plain(line).startswith(b"OK")
    assert monitor.wait(1) == FORWARD
    assert monitor.plain(b"X0 Y1") == b"REFUSED STOPPING TIMEOUT"


def test_stop_ramps_to_the_centre_before_the_relay_opens(monitor):
    monitor.full_ahead()
    assert monitor.plain(b"stop") == b"OK STOPPING NONE"
    assert monitor.wait(250) == (125, 125, 156, 94)
    assert monitor.plain(b"ARM") == b"REFUSED STOPPING NONE"
    monitor.wait(249)
    assert monitor.board.relay_closed
    monitor.wait(1)
    assert is_safe(monitor.board)
    assert monitor.plain(b"X0 Y1") == b"REFUSED IDLE NONE"


@pytest.mark.parametrize(
    "line", [b"x1 y-1", b"X+1.0 Y-1.000000", b"  X01.  Y-1 ", b"X.9999 Y-0.99999999999999989", b"X1 Y-1." + b"0" * 41]
)
def test_lines_as_people_type_them(monitor, line):
    monitor.board.write(b"arm\r" + line + b"\r\n")
    monitor.wait(499)
    assert monitor.board.codes == (186, 64, 64, 186)


@pytest.mark.parametrize(
    "line",
    [
        *(
            b"X%s Y0" % x
            for x in b"1.001 -1.0000001 2 10 11 65537 nan inf 1e0 . - --1 -+1 0..1 0,5 0.5x 0./ 0.:".split()
        ),
        *(b"X Y0", b"X0Y0", b"X0", b"X0 Y", b"X0 0", b"Y0 X0", b"X0 Y0 Z0", b"X0 Y0\0", b"\xffX0 Y0", b" ", b"STOPS"),
        *(b"X1 Y-1." + b"0" * 42, b"#" * 48 + b"X0 Y0", b"#" * 256 + b"X0 Y0", b"STATUS", b"SET 100 50 0 0 2000"),
        *(seal(text) for text in [b"STOP", b"1 STOP", b"@ STOP", b"@1STOP", b"@65536 STOP", b"@000001 STOP"]),
        *(seal(text) for text in [b"@1 ARM", b"@1 ARM ", b"@1 ARM 65536", b"@1 ARM 000001", b"@1 ", b""]),
        b"@1 STOP*0000",
    ],
)
def test_a_bad_line_changes_nothing(monitor, line):
    monitor.full_ahead()
    assert monitor.plain(line) == b"BAD LINE"
    assert monitor.wait(100) == FORWARD
    assert monitor.plain(b"X0 Y1") == b"OK DRIVING NONE"


@pytest.mark.parametrize("drives", [False, True])
def test_the_checked_time_out_is_200_ms_and_questions_do_not_feed_it(monitor, drives):
    token = monitor.arm().token
    if drives:
        monitor.wait(150)
        monitor.checked(b"X0 Y0")
    monitor.wait(199)
    monitor.checked(b"GET")
    monitor.checked(b"ARM %d" % token)
    assert monitor.checked(b"STATUS").state == (b"DRIVING" if drives else b"ARMED")
    monitor.wait(1)
    report = monitor.checked(b"X0 Y1")
    assert (report.state, report.fault) == (b"IDLE", b"TIMEOUT")
    assert monitor.checked(b"ARM %d" % token).state == b"IDLE"
    assert monitor.arm().fault == b"NONE"


def test_a_token_from_before_a_stop_or_a_reset_does_not_arm(monitor):
    token = monitor.checked(b"STATUS").token
    monitor.checked(b"STOP")
    assert monitor.checked(b"ARM %d" % token).state == b"IDLE"
    token = monitor.checked(b"STATUS").token
    monitor.wait(300)
    monitor.board.reset()
    monitor.board.read()
    assert monitor.checked(b"ARM %d" % token).state == b"IDLE"


@pytest.mark.parametrize(("seq", "obeyed"), [(65534, False), (65535, False), (0, True), (32766, True), (32767, False)])
def test_a_repeated_or_older_stick_line_is_ignored(monitor, seq, obeyed):
    monitor.arm(seq=65534)
    assert monitor.checked(b"X0 Y0", seq=65534).state == b"ARMED"
    monitor.checked(b"X0 Y0", seq=65535)
    monitor.checked(b"X0 Y1", seq=seq)
    assert (monitor.wait(100) != CENTRED) == obeyed


def test_after_a_checked_line_only_a_plain_stop_counts(monitor):
    monitor.checked(b"STATUS")
    assert monitor.plain(b"ARM") == b"REFUSED IDLE NONE"
    monitor.arm()
    assert monitor.plain(b"X0 Y1") == b"REFUSED ARMED NONE"
    assert monitor.plain(b"STOP") == b"OK IDLE NONE"


def test_a_checked_line_cannot_take_over_a_plain_drive(monitor):
    monitor.full_ahead()
    assert monitor.checked(b"X0 Y1").state == b"STOPPING"


def test_the_stop_loop_acts_at_once_and_closing_it_never_rearms(monitor):
    monitor.plain(b"ARM")
    monitor.plain(b"X1 Y1")
    monitor.wait(400)
    monitor.board.stop_loop_closed = False
    assert is_safe(monitor.board)
    assert monitor.plain(b"ARM") == b"REFUSED BLOCKED LOOP"
    monitor.board.stop_loop_closed = True
    assert monitor.plain(b"X1 Y1") == b"REFUSED IDLE LOOP"
    monitor.wait(100)
    assert is_safe(monitor.board)
    assert monitor.plain(b"ARM") == b"OK ARMED NONE"


def test_settings_apply_only_while_disarmed_and_outlive_a_reset(monitor):
    monitor.arm()
    assert monitor.checked(b"SET 100 40 1 0 1000").joystick.centre == 125
    monitor.checked(b"STOP")
    assert monitor.checked(b"SET 100 40 1 0 1000").joystick.centre == 100
    monitor.board.reset()
    monitor.board.read()
    monitor.plain(b"ARM")
    monitor.plain(b"X1 Y1")
    assert monitor.wait(250) == (90, 110, 110, 90)


@pytest.mark.parametrize("settings", [b"1 1 0 0 200", b"254 1 1 1 4000", b"128 127 0 1 257", b"127 127 1 0 2000"])
def test_settings_at_their_limits_are_kept(monitor, settings):
    stored = monitor.checked(b"SET " + settings)
    monitor.board.reset()
    monitor.board.read()
    assert monitor.checked(b"GET").joystick == stored.joystick
    assert stored.joystick.ramp_milli_per_s == int(settings.split()[-1])


@pytest.mark.parametrize(
    "settings",
    [
        *(b"125 0 0 0 2000", b"60 61 0 0 2000", b"195 61 0 0 2000", b"125 61 2 0 2000", b"125 61 0 2 2000"),
        *(
            b"125 61 0 0 199",
            b"125 61 0 0 4001",
            b"125 61 0 0",
            b"125 61  0 2000",
            b"125 61 0  2000",
            b"125 61 00 2000",
        ),
        *(b"0125 61 0 0 2000", b"125 0061 0 0 2000", b"125 61 00 0 2000", b"125 61 0 00 2000", b"125 61 0 0 02000"),
    ],
)
def test_unsafe_settings_are_refused(monitor, settings):
    assert monitor.plain(seal(b"@1 SET " + settings)) == b"BAD LINE"


def test_any_flipped_bit_in_the_eeprom_refuses_arm():
    sound = eeprom_image(100, 40)
    assert Monitor(Core(sound)).plain(b"ARM") == b"OK ARMED NONE"
    flipped = [(int.from_bytes(image) ^ 1 << bit).to_bytes(9) for image in (sound, BLANK) for bit in range(72)]
    for image in [*flipped, DAMAGED, eeprom_image(100, 40, version=2), eeprom_image(30, 40)]:
        monitor = Monitor(Core(image))
        assert monitor.plain(b"ARM") == b"REFUSED BLOCKED EEPROM"
        assert is_safe(monitor.board)


@pytest.mark.parametrize("damaged", [lambda: Core(DAMAGED), lambda: ArduinoModel(None)], ids=["core", "model"])
def test_new_settings_mend_a_damaged_eeprom(damaged):
    monitor = Monitor(damaged())
    assert monitor.arm().state == b"BLOCKED"
    monitor.checked(b"SET 125 61 0 0 2000")
    assert monitor.arm().state == b"ARMED"


def test_an_open_stop_loop_is_named_first_and_remembered_from_boot():
    monitor = Monitor(Core(DAMAGED))
    monitor.board.stop_loop_closed = False
    monitor.board.reset()
    monitor.board.read()
    assert monitor.checked(b"STATUS").fault == b"LOOP"
    monitor.checked(b"SET 125 61 0 0 2000")
    monitor.board.stop_loop_closed = True
    assert monitor.checked(b"STATUS").fault == b"LOOP"


def test_the_eeprom_is_written_once_for_each_change():
    monitor = Monitor(Core())
    monitor.checked(b"GET")
    assert monitor.board.eeprom == BLANK
    monitor.checked(b"SET 100 40 0 1 1000")
    assert monitor.board.eeprom == eeprom_image(100, 40, 0, 1, 1000)
    assert monitor.board.centre_codes == (100,) * 4
    monitor.board.eeprom = BLANK
    monitor.checked(b"GET")
    assert monitor.board.eeprom == BLANK


def test_a_hang_is_reported_after_the_restart():
    core = Core(after_hang=True)
    core.write(b"X0 Y0\n")
    assert core.read() == b"WHEELCHAIR-RL V1 HANG\r\nREFUSED IDLE HANG\r\n"
