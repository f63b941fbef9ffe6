"""Every kind of fault. Each function makes its fault within `striking`, and then mends it."""

import fcntl
import os
import select
import signal
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pi_app.link.journal import JOURNAL_FILE
from pi_app.link.messages import SILENCE_S
from tests.faults.devices import TO_ARDUINO, TO_PI
from tests.faults.programs import kill_child
from tests.faults.relay import BOTH, HELD
from tests.faults.trial import CONSOLE, DRIVERS, HAND, PAGE
from tests.hardware.waiting import wait_for
from trainer_host.store.run import RUN_FILE


class Kind(NamedTuple):
    name: str
    strike: Callable
    group: str
    weight: int  # those that restart a program cost more, so they are drawn less
    stops: str | None = None  # "always", or whom it cuts off: "the page" or "the console"
    latches: bool = False
    drives_on: bool = False  # where it need not stop, a stop is counted against it
    drivers: tuple = DRIVERS
    needs: str | None = None


KINDS = {}


def kind(group, weight, variants=(), **rules):
    """Each of the `variants` is a kind of its own, and is passed to the function."""

    def register(strike):
        for variant in variants or [None]:
            name = f"{strike.__name__.replace('_', ' ')} {variant or ''}".strip()
            bound = partial(strike, variant=variant) if variant else strike
            KINDS[name] = Kind(name, bound, group, weight, **rules)
        return strike

    return register


FAULT = {"stops": "always", "latches": True}
CUTS_OFF = {"stops": "the page", "drives_on": True}
LINES = {TO_ARDUINO: [TO_ARDUINO], TO_PI: [TO_PI], "both ways": [TO_ARDUINO, TO_PI]}


@kind("camera", 4, ["unplugged", "stalled", "frozen", "covered"], **FAULT)
def camera(trial, variant):
    with trial.striking():
        trial.lane.camera.state = variant
    trial.lane.camera.state = "well"


@kind("serial", 2, LINES, **FAULT)
def serial_dropped(trial, variant):
    with trial.striking():
        trial.lane.board.dropped = set(LINES[variant])
    time.sleep(0.1)
    trial.lane.board.dropped = set()


@kind("serial", 2, LINES, **FAULT)
def serial_garbled(trial, variant):
    with trial.striking():
        trial.lane.board.garbled = dict.fromkeys(LINES[variant], trial.rng.uniform(0.4, 1))
    trial.lane.board.garbled = {}


@kind("serial", 2)
def serial_noisy(trial):
    with trial.striking():
        trial.lane.board.garbled = dict.fromkeys(LINES["both ways"], trial.rng.uniform(0.001, 0.01))
    trial.lane.board.garbled = {}


@kind("serial", 3, **FAULT)
def serial_unplugged(trial):
    with trial.striking():
        trial.lane.board.cable.unplug()
    trial.lane.board.cable.plug()


@kind("serial", 3, **FAULT)
def arduino_reset(trial):
    with trial.striking(), trial.lane.board.cable.lock:
        trial.lane.board.reset()


@kind("process", 3, **FAULT)
def chair_killed(trial):
    with trial.striking():
        trial.kill_chair()
    trial.lane.chair.start()


@kind("process", 1, **FAULT)
def chair_killed_and_again_as_it_starts(trial):
    chair_killed(trial)
    time.sleep(trial.rng.uniform(0.2, 1.2))
    trial.kill_chair()
    trial.lane.chair.start()


@kind("process", 1, stops="always")
def chair_terminated(trial):
    with trial.striking():
        trial.lane.chair.process.terminate()
    assert trial.lane.chair.process.wait() == 0
    trial.lane.chair.start()


@kind("process", 4, **FAULT)
def chair_frozen(trial):
    with trial.striking():
        trial.lane.chair.freeze()
    time.sleep(trial.rng.choice([0, 0, 0.5, SILENCE_S]))
    trial.lane.chair.thaw()


@kind("process", 2, **FAULT)
def chair_loses_power(trial):
    lane = trial.lane
    with trial.striking():
        lane.link.vanish()
        trial.kill_chair()
    _tear(lane.card.folder / JOURNAL_FILE, trial.rng)
    with lane.board.cable.lock:
        lane.board.reset()
    time.sleep(SILENCE_S)  # No Pi boots faster.
    lane.chair.start()


@kind("trainer", 1, ["killed", "terminated"], **CUTS_OFF)
def trainer(trial, variant):
    lane = trial.lane
    with trial.striking():
        lane.forget_trainer()
        lane.trainer.process.send_signal(signal.SIGKILL if variant == "killed" else signal.SIGTERM)
    lane.trainer.process.wait()
    lane.start_trainer()


@kind("trainer", 1, **CUTS_OFF)
def trainer_loses_power(trial):
    lane = trial.lane
    with trial.striking():
        lane.link.vanish()
        _kill_trainer(lane)
    _tear(lane.disk.folder / RUN_FILE, trial.rng)
    lane.start_trainer()


@kind("trainer", 1, **CUTS_OFF)
def trainer_killed_in_a_checkpoint(trial):
    """The learner saves when its server dies. Its draft is a pipe here, so it is caught with the file half written."""
    lane, actor = trial.lane, trial.lane.disk.folder / "actor.onnx"
    began_ns = time.time_ns()
    wait_for(lambda: trial.cruise() or (actor.exists() and actor.stat().st_mtime_ns > began_ns), 0.1)
    learner, draft = lane.learner(), lane.disk.folder / ".checkpoint.safetensors.draft"
    draft.unlink(missing_ok=True)
    os.mkfifo(draft)
    pipe = os.open(draft, os.O_RDWR)
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    with trial.striking():
        lane.forget_trainer()
        lane.trainer.kill()
    assert pipe in select.select([pipe, learner], [], [])[0], "the learner did not save"
    kill_child(learner)
    draft.unlink()
    draft.write_bytes(os.read(pipe, 4096))
    os.close(pipe)
    lane.start_trainer()


@kind("trainer", 4, **CUTS_OFF)
def trainer_frozen(trial):
    with trial.striking():
        trial.lane.trainer.freeze()
    time.sleep(trial.rng.choice([0, 0, 0, SILENCE_S]))
    trial.lane.trainer.thaw()


@kind("trainer", 1, ["killed", "frozen"], drives_on=True)
def learner(trial, variant):
    pidfd = trial.lane.learner()
    with trial.striking():
        signal.pidfd_send_signal(pidfd, signal.SIGKILL if variant == "killed" else signal.SIGSTOP)
    if variant == "frozen":
        signal.pidfd_send_signal(pidfd, signal.SIGCONT)
    else:
        wait_for(lambda: "The learner stopped" in trial.lane.page.live.waiting_for)
        trial.lane.learner()  # It is started again.


def _break(trial, relay, variant):
    way = [trial.rng.choice(BOTH)]
    with trial.striking():
        match variant:
            case "cut":
                relay.cut()
            case "stalled":
                relay.delay(HELD)
            case "stalled one way":
                relay.delay(HELD, way)
            case "delayed":
                relay.delay(trial.rng.uniform(0.7, 1.5))
            case "half-closed":
                relay.delay(HELD, way)  # or it would be mended within the time that an operator may be silent
                relay.half_close(*way)
    time.sleep(trial.rng.choice([0, 0, 0, SILENCE_S]))
    relay.mend()


BREAKS = ["cut", "stalled", "stalled one way", "delayed", "half-closed"]


@kind("link", 4, BREAKS, **CUTS_OFF)
def link(trial, variant):
    _break(trial, trial.lane.link, variant)


@kind("link", 1, BREAKS, stops="the page", drivers=(PAGE, HAND))
def phone(trial, variant):
    _break(trial, trial.lane.wifi, variant)


@kind("link", 2)
def link_slow(trial):
    with trial.striking():
        trial.lane.link.delay(trial.rng.uniform(0.02, 0.4))
    trial.lane.link.mend()


@kind("link", 1, stops="the console", drivers=(CONSOLE,))
def console_frozen(trial):
    with trial.striking():
        trial.lane.console.is_frozen = True
    trial.lane.console.is_frozen = False


@kind("disk", 2, needs="mounts")
def card_full(trial):
    lane = trial.lane
    with trial.striking():
        lane.card.fill()
    wait_for(lambda: lane.console.say("stop") or "cannot write" in lane.console.status.message, 0.05)
    lane.card.make_room()


@kind("disk", 2, latches=True)
def card_turns_read_only(trial):
    lane = trial.lane
    with trial.striking():
        lane.chair.refuse_writes()
    wait_for(lambda: lane.console.status.mode not in ("auto", "manual"))
    lane.chair.refuse_writes(False)


@kind("disk", 1, needs="mounts", **FAULT)
def card_read_only_at_boot(trial):
    with trial.striking():
        trial.kill_chair()
    _start_read_only(trial.lane.chair, trial.lane.card)
    trial.lane.chair.start()


@kind("disk", 2, needs="mounts", drives_on=True)
def trainers_disk_full(trial):
    with trial.striking():
        trial.lane.disk.fill()
    trial.lane.disk.make_room()


@kind("disk", 2, drives_on=True)
def trainers_disk_turns_read_only(trial):
    lane = trial.lane
    with trial.striking():
        lane.trainer.refuse_writes()
    wait_for(lambda: "Cannot write" in lane.page.live.waiting_for or not lane.board.is_cruising)
    lane.trainer.refuse_writes(False)


@kind("disk", 1, needs="mounts", **CUTS_OFF)
def trainers_disk_read_only_at_start(trial):
    with trial.striking():
        _kill_trainer(trial.lane)
    _start_read_only(trial.lane.trainer, trial.lane.disk)
    trial.lane.start_trainer()


@kind("clock", 2, ["on the Pi", "on the trainer"], needs="clocks", drives_on=True)
def wall_clock_jumps(trial, variant):
    program = trial.lane.chair if variant == "on the Pi" else trial.lane.trainer
    with trial.striking():
        program.set_clock(trial.rng.choice([-1, 1]) * int(10 ** trial.rng.uniform(1, 9)))
        time.sleep(1)  # libfaketime reads its file this often


@kind("backup", 1, stops="always", drivers=(CONSOLE,))
def card_restored(trial):
    """The old card lacks the last seconds of driving, and so does the trainer, whose link was down."""
    lane = trial.lane
    wait_for(lambda: trial.cruise() or lane.console.status.step > 1)
    lane.ledger.wait_until_stored()
    lane.link.cut()
    time.sleep(0.5)
    with trial.striking():
        trial.kill_chair()
    lane.ledger.read_journal()
    lane.card.restore()
    lane.link.mend()
    lane.chair.start()
    lane.wait_until_all_hear()
    lane.back_up(lane.trainer, lane.disk)  # What both ends have forgotten, nobody can report.


@kind("backup", 1, **CUTS_OFF)
def trainer_restored(trial):
    trial.may_say = ["unusable"]
    lane = trial.lane
    with trial.striking():
        _kill_trainer(lane)
    lane.disk.restore()
    lane.start_trainer()
    if not lane.board.relay_closed:  # So that the card's backups are of every age.
        lane.back_up(lane.chair, lane.card)


@kind("backup", 1, drives_on=True)
def card_cloned(trial):
    trial.may_say = ["another live chair"]
    lane = trial.lane
    clone = lane.chair_on("clone", lane.folder / "no camera", lane.folder / "no port")
    try:
        with trial.striking():
            lane.card.copy_to(lane.folder / "clone")
            clone.start()
        clone.says("another live chair has the key of 'chair'")
    finally:
        clone.kill_with_children()


def _kill_trainer(lane):
    lane.forget_trainer()
    lane.trainer.kill_with_children()


def _tear(database, rng):
    """A write that the power cut caught half way."""
    with database.with_name(f"{database.name}-wal").open("ab") as log:
        log.write(rng.randbytes(rng.randrange(1, 9000)))


def _start_read_only(program, disk):
    disk.remount("ro")
    program.start()
    assert program.process.wait() == 1
    program.says("Read-only file system")
    disk.remount("rw")
