"""The benchmark's operator: presses for zones, a little late, and puts the chair back."""

from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

import msgspec
import numpy as np

from pi_app.records import (
    LATE_PRESS_S,
    LONGEST_ROAM_S,
    Action,
    Command,
    EpisodeKind,
    Fraction,
    Record,
    Status,
    Verb,
    Witness,
)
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
    follows_on: bool = True  # where the chair rewards itself; otherwise it is put back after each episode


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
        self._scenario: int | None = None
        self._told = (0, 0.0)  # the chair's contacts and metres, as of the last episode
        self._running = self._witnessed = self._world_told = False
        rig.put_back(episodes)

    def stage(self, scenario: int | None) -> None:
        """Episodes of one scenario begin alike, and meet the same luck."""
        is_new, self._scenario = scenario != self._scenario, scenario
        if is_new and not self._running and self._ended_s is None:
            self._put_back()

    def show(self, status: Status, image: Image | None) -> None:
        before, self._status = self._status, status
        if self._running and before and status.kind and status.step < before.step:  # The next episode has followed on.
            self._tell(status.stamp_s)
            self._running = False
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
            for_s = LONGEST_ROAM_S if self._manner.follows_on and kind != "demonstration" else None
            said.append(say("clear") if status.fault else say("start", kind=kind, for_s=for_s))
        return said

    @cached_property
    def _expert(self) -> Expert:
        return Expert(self._rig.world, self._rig.setup.motion.width_m / 2)

    def _watch(self, now_s: float) -> None:
        x, y, _ = self._rig.chair.pose
        if self._rig.frames % FRAMES_PER_STEP == 0:
            self.path_m.append((round(x, 2), round(y, 2)))
        zone = self._rig.world.zone(x, y, self.zone)
        if zone == self.zone:
            return
        is_watched = self._manner.kind != "deployed" and not (self._status and self._status.reward != "operator")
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
            if self._manner.kind == "deployed":  # What counts is where it came to rest.
                self.zone = rig.world.zone(*rig.chair.pose[:2], self.zone)
            self._tell(self._ended_s)
        if since_end_s > LATE_PRESS_S + FRAME_S:
            self._put_back()

    def _tell(self, ended_s: float) -> None:
        rig, chair = self._rig, self._rig.chair
        if chair.locks:
            raise RuntimeError("The stick jumped, and the chair's fail-safe locked it.")
        world = "" if self._world_told else msgspec.json.encode(rig.world).decode()
        self._witnessed = self._world_told = True
        contacts, driven_m = chair.contacts - self._told[0], round(chair.driven_m - self._told[1], 3)
        self._told, chair_s = (chair.contacts, chair.driven_m), round(ended_s - self._started_s, 3)
        self.on_witness(Witness(rig.now_s, world, self.zone, contacts, chair_s, tuple(self.path_m), driven_m))

    def _put_back(self) -> None:
        self._rig.put_back(self.episodes if self._scenario is None else self._scenario)
        self._ended_s, self._placed_s, self._told = None, self._rig.now_s, (0, 0.0)
