"""The chair's loop. It is stepped from outside, and never sleeps, blocks or starts a thread."""

from collections.abc import Sequence

from pi_app.control.controller import Controller, Trouble
from pi_app.control.pilot import Choice, Decision
from pi_app.devices.interfaces import Drive, Health, Panel, Sensor
from pi_app.vision.sight import Image


class Loop:
    """On each tick call `sense`, then `act`: with a choice if a decision was due."""

    def __init__(
        self,
        controller: Controller,
        sensor: Sensor,
        drive: Drive,
        panels: Sequence[Panel],
        storage: Health | None = None,
        camera: Health | None = None,
    ) -> None:
        self.controller = controller
        self._sensor, self._drive, self._panels, self._storage, self._camera = sensor, drive, panels, storage, camera
        self.saw_frame = False
        self._armed = False
        self._image: Image | None = None

    def sense(self, now_s: float) -> Decision | None:
        commands = [command for panel in self._panels for command in panel.commands()]
        sight = self._sensor.look()
        self.saw_frame, self._image = sight is not None, sight.image if sight else None
        drive = self._drive.poll(now_s)
        troubles = []
        if drive.fault or not (drive.ready or self._armed):
            troubles.append(Trouble(drive.problem or "The drive is not ready yet.", drive.fault))
        if self._storage and self._storage.problem:
            troubles.append(Trouble(self._storage.problem, "storage"))
        return self.controller.sense(now_s, sight, commands, troubles, self._camera.problem if self._camera else "")

    def act(self, now_s: float, choice: Choice | None) -> None:
        stick = self.controller.steer(now_s, choice)
        if self.controller.modes.moving != self._armed:
            self._armed = not self._armed
            (self._drive.arm if self._armed else self._drive.stop)(now_s)
        if stick is not None:
            self.controller.note_sent(now_s, self._drive.send(stick, now_s))
        if self._panels:
            status = self.controller.status(now_s)
            for panel in self._panels:
                panel.show(status, self._image)

    def shut_down(self, now_s: float) -> None:
        """Stop, and close the episode so that it is reported."""
        self.controller.shut_down(now_s)
        self.act(now_s, None)
