"""The chair's camera and Arduino, in real time, with the ways in which they fail."""

import itertools
import random
import time

import numpy as np

from pi_app.records import Setup
from tests.hardware.boards import is_safe
from tests.hardware.cable import Cable
from tests.hardware.stream import Stream
from trainer_host.sim.arduino import ArduinoModel
from trainer_host.sim.render import Renderer
from trainer_host.sim.world import Pose, load_world

FRAME_S = 1 / 20
TO_ARDUINO, TO_PI = "to the Arduino", "to the Pi"


class Camera:
    """It shows open floor that never stops moving, so nothing but a fault slows the chair."""

    def __init__(self):
        renderer, rng = Renderer(load_world("office-a"), Setup().camera, 0), np.random.default_rng(0)
        floor = [renderer.draw(Pose(1.0 + 0.03 * index, 4.0, 0.0)) for index in range(24)]
        dark = [rng.integers(2, 7, floor[0].shape, np.uint8) for _ in range(3)]
        self.stream, self.state = Stream(), "well"
        self._pictures = {"well": itertools.cycle(floor + floor[-2:0:-1]), "covered": itertools.cycle(dark)}
        self._last = floor[0]

    def tick(self):
        if self.state in self._pictures:
            self._last = next(self._pictures[self.state])
        if self.state == "unplugged":
            self.stream.hang_up()
        elif self.state != "stalled":
            self.stream.show(self._last)
        time.sleep(FRAME_S - time.monotonic() % FRAME_S)


class Board(ArduinoModel):
    """Its clock is the machine's, so a late test can only lengthen the times that it measures."""

    def __init__(self, path, seed):
        super().__init__()
        self.samples = [(0.0, 0, False)]  # each change: when, the forward code, and whether all was safe
        self.closings = 0  # of the relay
        self.dropped, self.garbled = set(), {}  # directions; and each one's share of bytes
        self.cable = Cable(self, path)
        self._rng, self._was_closed = random.Random(seed), False

    @property
    def is_cruising(self):
        """Or still gathering speed."""
        return self._state == b"DRIVING" and self.samples[-1][1] > max(128, self.samples[-2][1])

    def tick(self):
        with self.cable.lock:
            self.advance(now_s := time.monotonic())
            self.cable.carry(now_s)
            self.closings += self.relay_closed and not self._was_closed
            self._was_closed = self.relay_closed
            if (sample := (self.codes[2], is_safe(self))) != self.samples[-1][1:]:
                self.samples.append((time.monotonic(), *sample))
        time.sleep(0.004)

    def stop_after(self, struck_s):
        """The seconds to the first code of the last ramp down, and to a centred DAC with the relay open."""
        samples = self.samples[next(i for i, sample in enumerate(self.samples) if sample[0] >= struck_s) - 1 :]
        top = max((i for i in range(1, len(samples)) if samples[i][1] > samples[i - 1][1]), default=0)
        braking = next(sample for sample in samples[top + 1 :] if sample[1] < samples[top][1] or sample[2])
        return braking[0] - struck_s, next(sample for sample in samples[1:] if sample[2])[0] - struck_s

    def write(self, data):
        super().write(self._carried(data, TO_ARDUINO))

    def read(self):
        return self._carried(super().read(), TO_PI)

    def _carried(self, data, direction):
        if share := self.garbled.get(direction):
            return bytes(self._rng.randrange(256) if self._rng.random() < share else byte for byte in data)
        return b"" if direction in self.dropped else data
