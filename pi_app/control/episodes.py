"""Turns driving and presses into facts: episodes, their steps, and what the operator said of them."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
import numpy as np

from pi_app.control.errand import Errand
from pi_app.control.instincts import Instinct
from pi_app.control.observation import Observation, Observer
from pi_app.control.pilot import Choice
from pi_app.control.routes import Route, Routes
from pi_app.records import (
    CENTRE,
    LATE_PRESS_S,
    AnyFact,
    BackupState,
    Chooser,
    Close,
    Command,
    Discard,
    End,
    Ending,
    Entry,
    EpisodeKind,
    Leg,
    Press,
    Readings,
    Sent,
    Setup,
    Start,
    Step,
    Stick,
    Undo,
    Witness,
)
from pi_app.vision.sight import Floats

EARLY_S = 0.02  # A step ends on a frame, so one that comes a little early will do.
LONG_BACKUP_S, RECOVERY_STEPS = 0.5, 6


def as_recorded(readings: Floats) -> Readings:
    return tuple(np.round(readings, 4).tolist())


@dataclass
class _OpenStep:
    at_s: float
    readings: Readings
    action: int
    by: Chooser
    actor: int | None
    sent: list[Sent] = field(default_factory=list)
    backup_s: float = 0.0
    sighted: bool = True


class Episode:
    """One episode, from its start until no more can be said of it."""

    def __init__(self, record: Callable[[AnyFact], None], route: Route, routes: Routes, start: Start) -> None:
        self.record = record
        task, self._setup = start.task, start.setup
        self.errand = Errand(task, routes.known) if task.options else None
        self._instinct = Instinct(task.reward, start.setup, routes.clusters[task.route]) if task.roams else None
        self.route, self.kind, self.start_s = route, start.kind, start.at_s
        self.end_s: float | None = None
        self.closed = False
        self.steps = 0
        self._overruled_at = -math.inf  # the number of steps when the backup policy last stopped or steered
        self.presses: list[bool] = []
        self.probabilities: tuple[float, ...] = ()  # of the latest step's actions
        self._observer = self._observer_for(route)
        self._step: _OpenStep | None = None
        self._readings: Readings = ()
        self._observation: Observation | None = None  # None once a step has outdated it
        self._standing: tuple[float, Stick, BackupState] = (start.at_s, CENTRE, "clear")
        record(start)

    @property
    def stick(self) -> Stick:
        if not self._step:
            return CENTRE
        action = self.route.task.actions[self._step.action]
        return Stick(action.x, action.y)

    @property
    def is_recovering(self) -> bool:
        """An actor that never explores would turn back into the corner that it was just turned away from."""
        return self.steps - self._overruled_at < RECOVERY_STEPS

    def offer(self, route: Route) -> None:
        """Between steps: take the route's newest actor, if it is one that may take over now."""
        is_same_task = (route.task, route.deployed) == (self.route.task, False) and self.kind == "training"
        if is_same_task and route.actor and route.actor.card.takes_over == "step":
            self.route = self.route._replace(actor=route.actor)

    def is_due(self, now_s: float, by_hand: int | None) -> bool:
        """A hand that takes over, changes its mind or gives back is obeyed at once."""
        step = self._step
        if step is None or now_s - step.at_s >= self.route.task.step_s - EARLY_S:
            return True
        return by_hand != (step.action if step.by == "person" else None)

    def observe(self, readings: Floats, now_s: float) -> Observation:
        """End the step under way, and say what the next decision has to go on."""
        self._end_step(now_s)
        self._readings = as_recorded(readings)
        self._observation = self._observer.observe(self._readings)
        return self._observation

    def last_observation(self) -> Observation:
        """Once it has ended: where its last step led."""
        self._observation = self._observation or self._observer.observe(self._readings)
        return self._observation

    def observe_crossroads(self, errand: Errand, readings: Floats) -> Observation:
        self._readings = as_recorded(readings)
        return errand.crossroads.observe(self._readings, errand.option)

    def begin(self, now_s: float, choice: Choice) -> None:
        """A step or, where an errand is between two legs, the next leg."""
        if self.errand and not self.errand.leg:
            self._observer = self._observer_for(self.errand.begin(choice.action, self.steps, now_s))
            self.record(Leg(now_s, self.steps, self._readings, choice.action))
        else:
            version = self.route.actor.card.version if self.route.actor else None
            self._step = _OpenStep(now_s, self._readings, choice.action, choice.by, version)
            self.probabilities = choice.probabilities

    def note_sent(self, now_s: float, stick: Stick, backup: BackupState, sighted: bool) -> None:
        """`stick` stands from now until the next call."""
        since_s, stood, stood_under = self._standing
        self._standing = (now_s, stick, backup)
        step = self._step
        if step is None:
            return
        step.sighted &= sighted
        if (duration_s := now_s - max(since_s, step.at_s)) > 0:
            step.backup_s += duration_s if stood_under in ("stopping", "turning") else 0.0
            sent = Sent(duration_s, stood.x, stood.y, step.by if stood_under == "clear" else "backup")
            if step.sent and step.sent[-1][1:] == sent[1:]:
                sent = sent._replace(duration_s=step.sent.pop().duration_s + duration_s)
            step.sent.append(sent)

    def end(self, now_s: float, ending: Ending, readings: Floats | None, unsound_from_s: float | None) -> None:
        last = None if readings is None else as_recorded(readings)
        self._end_step(now_s)
        self.end_s, self._readings = now_s, last or self._readings
        self.record(End(now_s, ending, self.steps, last, unsound_from_s))

    def _observer_for(self, route: Route) -> Observer:
        return Observer(route.task, self._setup, route.advisor.probabilities if route.advisor else None)

    def _end_step(self, now_s: float) -> None:
        self.note_sent(now_s, *self._standing[1:], sighted=True)
        if not (open_step := self._step):
            return
        sent = tuple(part._replace(duration_s=round(part.duration_s, 6)) for part in open_step.sent)
        step = Step(
            open_step.at_s, self.steps, open_step.readings, open_step.action, open_step.by, open_step.actor,
            sent, round(open_step.backup_s, 6), open_step.sighted,
        )  # fmt: skip
        if self._instinct:
            step = msgspec.structs.replace(step, earned=round(self._instinct.earn(step), 4))
        self._step, self._observation, self.steps = None, None, self.steps + 1
        self._overruled_at = self.steps if step.backup_s > LONG_BACKUP_S else self._overruled_at
        self._observer.advance(step)
        self.record(step)


class Episodes:
    """Numbers the facts, and sends each press to the episode in which it was made."""

    def __init__(self, boot: str, setup: Setup, journal: Callable[[Entry], None]) -> None:
        self._boot, self._setup, self._journal = boot, setup, journal
        self._seq = 0
        self._recent: deque[Episode] = deque(maxlen=2)

    @property
    def latest(self) -> Episode | None:
        return self._recent[-1] if self._recent else None

    @property
    def running(self) -> Episode | None:
        return self.latest if self.latest and self.latest.end_s is None else None

    def start(self, now_s: float, route: Route, routes: Routes, kind: EpisodeKind) -> Episode:
        self.close(now_s)
        first_seq = self._seq

        def record(fact: AnyFact) -> None:
            self._journal(Entry(self._boot, self._seq, route.task.route, first_seq, fact))
            self._seq += 1

        self._recent.append(Episode(record, route, routes, Start(now_s, kind, route.task, self._setup)))
        return self._recent[-1]

    def take(self, command: Command, now_s: float) -> None:
        if command.boot != self._boot or command.stamp_s > now_s:
            return
        episode = next((e for e in reversed(self._recent) if e.start_s <= command.stamp_s), None)
        if episode is None:
            return
        before = self._recent[0]
        has_just_followed_on = before.end_s == episode.start_s and command.stamp_s <= episode.start_s + LATE_PRESS_S
        if has_just_followed_on and (command.verb == "discard" or (command.verb == "undo" and not episode.presses)):
            episode = before
        if command.verb in ("good", "bad") and (
            episode.end_s is None or command.stamp_s <= episode.end_s + LATE_PRESS_S
        ):
            episode.presses.append(command.verb == "good")
            episode.record(Press(command.stamp_s, command.verb == "good"))
        elif command.verb == "undo" and episode.presses:
            episode.presses.pop()
            episode.record(Undo(command.stamp_s))
        elif command.verb == "discard":
            episode.record(Discard(command.stamp_s))

    def witness(self, witness: Witness) -> None:
        """Of the last episode to have ended."""
        if ended := [episode for episode in self._recent if episode.end_s is not None]:
            ended[-1].record(witness)

    def tick(self, now_s: float) -> None:
        if self.latest and self.latest.end_s is not None and now_s > self.latest.end_s + LATE_PRESS_S:
            self.close(now_s)

    def close(self, now_s: float) -> None:
        if self.latest and not self.latest.closed:
            self.latest.closed = True
            self.latest.record(Close(now_s))
