"""A simulated chair in its room, with the devices that the loop sees. Its time moves only by ticks."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from pi_app.devices.arduino import Arduino
from pi_app.devices.interfaces import Sensor
from pi_app.devices.sensor import CameraSensor
from pi_app.errors import UserError
from pi_app.records import READINGS, Setup
from pi_app.vision.detectors import open_detector
from pi_app.vision.sight import Frame, Sight
from trainer_host.sim.arduino import ArduinoModel
from trainer_host.sim.chair import TICK_S, Chair
from trainer_host.sim.exact_readings import ExactReadings
from trainer_host.sim.render import Renderer
from trainer_host.sim.world import Box, Pose, World

Sensing = Literal["camera", "geometry"]

TICKS_PER_FRAME = 2  # 15 frames a second, each showing the tick of the one before: 66 ms late
FRAME_S = TICKS_PER_FRAME * TICK_S
READING_NOISE = 0.004


class Rig:
    def __init__(self, world: World, sensing: Sensing, seed: int, setup: Setup, truth: Setup | None = None) -> None:
        """`setup` is what the chair believes of itself."""
        self.world, self.setup, self.truth = world, setup, truth or setup
        self.arduino = ArduinoModel()
        self.drive = Arduino(self.arduino)
        self.visitors: tuple[Box, ...] = ()  # boxes that come and go
        self.fixtures = (*world.obstacles, *world.walls())
        self.frames = 0
        self.on_frame: Callable[[], None] = lambda: None
        self._seed = seed
        self._views: deque[tuple[Pose, tuple[Box, ...]]] = deque(maxlen=2)
        self.put_back(0)
        self.sensor: Sensor = (
            CameraSensor(RenderedCamera(self), open_detector(setup.detector, setup.camera))
            if sensing == "camera"
            else GeometrySensor(self, seed)
        )

    @cached_property
    def renderer(self) -> Renderer:
        return Renderer(self.world, self.truth.camera, self._seed)

    @property
    def now_s(self) -> float:
        return self.frames * FRAME_S

    @property
    def view(self) -> tuple[Pose, tuple[Box, ...]]:
        """Where the camera was, and who was there, when the frame that arrives now was taken."""
        pose, visitors = self._views[0]
        return pose.ahead(self.truth.motion.front_m - self.truth.camera.behind_front_m), visitors

    def put_back(self, episode: int, pose: Pose | None = None) -> None:
        rng, start = np.random.default_rng([self._seed, episode]), self.world.start
        pose = pose or Pose(*(float(rng.uniform(*span)) for span in (start.x, start.y, start.heading)))
        self.chair = Chair(self.truth.motion, pose, rng)
        width, depth = self.world.size
        if self.chair.overlaps(pose, self.fixtures) or not (0 < pose.x < width and 0 < pose.y < depth):
            raise UserError(
                f"The world's `start` puts the chair in an obstacle, at ({pose.x:.2f}, {pose.y:.2f}). Move it."
            )
        self._views.extend([(pose, ())] * 2)

    def advance(self) -> float:
        """To the next frame. Returns the time."""
        boxes = self.fixtures + self.visitors
        for tick in range(1, TICKS_PER_FRAME + 1):
            self.arduino.advance(self.now_s + tick * TICK_S)
            self.chair.tick(self.arduino.stick, self.arduino.relay_closed, boxes)
        self.frames += 1
        self.on_frame()
        self._views.append((self.chair.pose, self.visitors))
        return self.now_s


class RenderedCamera:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._given = -1

    def newest(self) -> Frame | None:
        if self._given == self._rig.frames:
            return None
        self._given = self._rig.frames
        return Frame(self._rig.renderer.draw(*self._rig.view), self._rig.now_s)


class GeometrySensor:
    def __init__(self, rig: Rig, seed: int) -> None:
        self._rig, self._exact = rig, ExactReadings(rig.truth.camera)
        self._rng = np.random.default_rng([seed, 1 << 32])
        self._given = -1
        self._last_pose: Pose | None = None

    def look(self) -> Sight | None:
        if self._given == self._rig.frames:
            return None
        self._given = self._rig.frames
        pose, visitors = self._rig.view
        readings = self._exact.read(pose, self._rig.fixtures + visitors) + self._rng.normal(0, READING_NOISE, READINGS)
        last, self._last_pose = self._last_pose, pose
        still = last is not None and max(abs(a - b) for a, b in zip(pose, last, strict=True)) < 1e-3
        return Sight(np.minimum(np.maximum(readings, 0), 1), self._rig.now_s, still=still)
