"""One chair and one trainer, as real processes, with everything around them in the test's hands."""

import contextlib
import os
import threading
import time

from pi_app.link.pairing import PAIRING_FILE, write_pairing
from tests.dashboard.clients import Network
from tests.faults.devices import Board, Camera
from tests.faults.ledger import Ledger
from tests.faults.operators import Console, Page
from tests.faults.programs import Disk, Program
from tests.faults.relay import Relay
from tests.hardware.waiting import wait_for
from trainer_host.dashboard.access import stored_keys
from trainer_host.server.keys import Keyring

# Both actions go forwards, so the forward code falls only when the chair brakes. The learner is the cheapest there is.
TRAINER_CONFIG = """
link = { address = "127.0.0.1", port = 0, keys = "keys" }
task = { actions = [{ name = "ahead", x = 0, y = 0.8 }, { name = "veer", x = 0.1, y = 0.8 }], advice = [0.5, 0.5] }
shaping = { optimism = 0 }
[settings]
critics = 1
batch = 8
start_steps = 3
capacity = 4000
critic = { kind = "dense", hidden = [4] }
actor = { kind = "dense", hidden = [4] }
"""


class Lane:
    def __init__(self, folder, stack, seed, mounts=False, clocks=False):
        self.folder, self.log = folder, []
        self.card, self.disk = (stack.enter_context(Disk(folder / name, mounts)) for name in ("card", "run"))
        self.ledger = Ledger(self.card.folder, self.disk.folder)
        self.board, self.camera = Board(folder / "nano", seed), Camera()
        stack.callback(self.board.cable.unplug)
        stack.callback(self.camera.stream.close)
        for device in self.board, self.camera:
            stack.enter_context(_ticking(device))
        network = stack.enter_context(contextlib.closing(Network()))
        self.link, self.wifi = Relay(network), Relay(network)
        pairing = Keyring(folder / "keys").pair("chair", ["127.0.0.1"], self.link.port)
        write_pairing(self.card.folder / PAIRING_FILE, pairing)
        key = stored_keys(folder / "keys", renew=False).operator
        self.page = Page(network, seed, f"http://127.0.0.1:{self.wifi.port}/api/live?key={key}")
        self.console = Console(network, seed, self.card.folder)
        (folder / "trainer.toml").write_text(TRAINER_CONFIG)
        serve = ["trainer_host", "serve", self.disk.folder, "--port", "0", "--config", folder / "trainer.toml"]
        self.trainer = Program(serve, self.log, folder / "trainer.clock" if clocks else None)
        self.chair = self.chair_on("card", self.camera.stream.url, self.board.cable.path, clocks)
        stack.callback(self.trainer.kill_with_children)
        stack.callback(self.chair.kill_with_children)
        self.chair.start()
        self.start_trainer()
        wait_for(lambda: self.page.status and self.page.status.actions == ("ahead", "veer"))
        self.back_up(self.chair, self.card)
        self.back_up(self.trainer, self.disk)

    def chair_on(self, card, camera, port, clocks=False):
        config = self.folder / f"{card}.toml"
        config.write_text(f'data_dir = "{card}"\ncamera.source = "{camera}"\ndrive.port = "{port}"')
        return Program(["pi_app", "run", "--config", config], self.log, self.folder / "pi.clock" if clocks else None)

    def start_trainer(self):
        self.trainer.start()
        self.wifi.target = int(self.trainer.says(r"http://127.0.0.1:(\d+)")[1])
        self.link.target = int(self.trainer.says(r"on port (\d+)")[1])
        self.learner()

    def forget_trainer(self):
        """Before it ends: its ports may go to another program."""
        self.link.target = self.wifi.target = None

    def learner(self):
        """Its pidfd. It has a machine of its own in the field, so here it gives way to the chair."""
        pid, pidfd = self.trainer.child()
        os.setpriority(os.PRIO_PROCESS, pid, max(0, os.getpriority(os.PRIO_PROCESS, pid)))
        return pidfd

    def back_up(self, program, disk):
        program.freeze()
        disk.back_up()
        program.thaw()

    def wait_until_all_hear(self):
        now_s = time.monotonic()
        wait_for(lambda: all(operator.status.stamp_s > now_s for operator in (self.page, self.console)))


@contextlib.contextmanager
def _ticking(device):
    done = threading.Event()

    def run():
        while not done.is_set():
            device.tick()

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
