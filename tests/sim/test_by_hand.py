from pi_app.control.controller import Controller, Limits
from pi_app.control.routes import Routes
from pi_app.loop import Loop
from pi_app.records import Command, Setup, Stick
from trainer_host.sim.rig import Rig
from trainer_host.sim.trials import NOWHERE
from trainer_host.sim.world import Box, StartRanges, World


class Thumb:
    """Pushes forward for a second, lets go for half of one, and again."""

    status = held_since_s = None

    def show(self, status, image):
        self.status = status

    def commands(self):
        if not self.status:
            return []
        is_down = self.status.stamp_s % 1.5 < 1
        self.held_since_s = (self.held_since_s or self.status.stamp_s) if is_down else 0
        details = {"stick": Stick(0, 0.8), "held_since_s": self.held_since_s}
        return [Command("drive" if is_down else "release", "page", "boot", self.status.stamp_s, **details)]


def test_pressing_again_does_not_drive_into_a_leg_that_is_just_out_of_view():
    world = World((8, 4), "wood", NOWHERE, StartRanges((2, 2), (2, 2), (0, 0)), (Box(3.5, 2.26, 3.54, 2.30),))
    rig = Rig(world, "geometry", 1, Setup())
    loop = Loop(Controller("boot", 0, Setup(), Limits(), Routes(), print), rig.sensor, rig.drive, [Thumb()])
    while rig.now_s < 20:
        loop.sense(rig.advance())
        loop.act(rig.now_s, None)
    assert rig.chair.driven_m > 1
    assert rig.chair.contacts == 0
