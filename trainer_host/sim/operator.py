"""The benchmark's operator: presses for zones, a little late, and puts the chair back."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from pi_app.records import LATE_PRESS_S, Action, Command, EpisodeKind, Fraction, Record, Status, Verb, Witness
from pi_app.vision.sight import Image
from trainer_host.sim.expert import Expert
from trainer_host.sim.rig import FRAME_S, Rig

SENDER = "simulated operator"
LATE_S = (0.3, 1.0)
SETTLED_S = LATE_PRESS_S - 0.3  # by now the chair is at rest, and the episode is not yet closed
FRAMES_PER_STEP = 5


class Manner(Record):
    demos: int = 0
    missed_presses: Fraction = 0.0
    wrong_presses: Fraction = 0.0
    kind: EpisodeKind = "training"


class ScriptedOperator:
    """A Panel. With `teaching` off it only puts the chair back, and reports what happened."""

    def __init__(self, rig: Rig, manner: Manner, actions: tuple[Action, ...], seed: int, episodes: int = 0) -> None:
        self.teaching = True
        self.episodes = episodes  # begun so far
        self.on_witness: Callable[[Witness], None] = lambda _: None
        self.path_m: list[tuple[float, float]] = []
        self._rig, self._manner, self._actions = rig, manner, actions
        self._rng = np.random.default_rng([seed, episodes, 1 << 33])
        self._status: Status | None = None
        self._due: deque[tuple[float, Verb]] = deque()
        self.zone = self._action = 0
        self._started_s = self._placed_s = self._chosen_s = 0.0
        self._ended_s: float | None = None
        self._running = self._witnessed = self._world_told = False
        rig.put_back(episodes)

    def show(self, status: Status, image: Image | None) -> None:
        self._status = status
        if status.kind and not self._running:
            self.episodes += 1
            self._running, self._witnessed, self._ended_s, self._started_s = True, False, None, status.stamp_s
            self.zone, self._chosen_s, self.path_m = 0, -1.0, []
        elif self._running and not status.kind:
            self._watch(status.stamp_s)
            self._running, self._ended_s = False, status.stamp_s

    def commands(self) -> list[Command]:
        status, now_s = self._status, self._rig.now_s
        if status is None:
            return []

        def say(verb: Verb, **details: Any) -> Command:
            return Command(verb, SENDER, status.boot, status.stamp_s, **details)

        if self._running:
            self._watch(now_s)
        elif self._ended_s is not None:
            self._wind_up(now_s - self._ended_s)
        said = []
        while self._due and self._due[0][0] <= status.stamp_s:
            verb = self._due.popleft()[1]
            if verb != "goal" or (self._running and self.zone == len(self._rig.world.zones)):
                said.append(say(verb))
        if not self.teaching:
            return []
        if status.kind == "demonstration":
            if now_s - self._chosen_s > (FRAMES_PER_STEP - 0.5) * FRAME_S:
                self._action, self._chosen_s = self._expert.choose(self._rig.chair, self._actions), now_s
            said.append(say("drive", action=self._action, held_since_s=min(status.stamp_s, self._started_s + FRAME_S)))
        elif status.kind:
            said.append(say("here"))
        elif self._ended_s is None and now_s - self._placed_s > 2.5 * FRAME_S:
            kind = "demonstration" if self.episodes < self._manner.demos else self._manner.kind
            said.append(say("clear") if status.fault else say("start", kind=kind))
        return said

    @cached_property
    def _expert(self) -> Expert:
        return Expert(self._rig.world, self._rig.setup.motion.width_m / 2)

    def _watch(self, now_s: float) -> None:
        x, y, _ = self._rig.chair.pose
        if self._rig.frames % FRAMES_PER_STEP == 0:
            self.path_m.append((round(x, 2), round(y, 2)))
        zone = self._rig.world.zone(x, y)
        if zone == self.zone:
            return
        is_watched = self._manner.kind != "deployed"
        for _ in range(abs(zone - self.zone) * is_watched):
            due_s, slip = now_s + self._rng.uniform(*LATE_S), self._rng.random()
            if slip >= self._manner.missed_presses:
                is_wrong = slip >= 1 - self._manner.wrong_presses
                self._due.append((due_s, "good" if (zone > self.zone) != is_wrong else "bad"))
        if is_watched and zone == len(self._rig.world.zones):
            self._due.append((due_s, "goal"))
        self.zone = zone

    def _wind_up(self, since_end_s: float) -> None:
        rig = self._rig
        if since_end_s >= SETTLED_S and not self._witnessed and self._ended_s is not None:
            world = "" if self._world_told else msgspec.json.encode(rig.world).decode()
            self._witnessed = self._world_told = True
            if self._manner.kind == "deployed":  # What counts is where it came to rest.
                self.zone = rig.world.zone(*rig.chair.pose[:2])
            if rig.chair.locks:
                raise RuntimeError("The stick jumped, and the chair's fail-safe locked it.")
            chair_s = round(self._ended_s - self._started_s, 3)
            self.on_witness(Witness(rig.now_s, world, self.zone, rig.chair.contacts, chair_s, tuple(self.path_m)))
        if since_end_s > LATE_PRESS_S + FRAME_S:
            rig.put_back(self.episodes)
            self._ended_s, self._placed_s = None, rig.now_s
