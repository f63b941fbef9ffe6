"""All of the chair's judgement, as a function of what the devices report and the time."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from pi_app.control.backup import BackupPolicy, Rule, RuleName, Verdict, make_rule
from pi_app.control.episodes import Episode, Episodes, as_recorded
from pi_app.control.errand import Errand
from pi_app.control.modes import Modes, Prospect
from pi_app.control.motion import Odometer
from pi_app.control.pilot import Choice, Decision
from pi_app.control.routes import Routes
from pi_app.control.watch import STUCK_S, CameraWatch, StuckWatch
from pi_app.records import BUTTONS, CENTRE, Command, Entry, Fault, Readings, Setup, Status, Stick
from pi_app.vision.sight import Floats, Sight

COASTING_S = 2.0  # after a stop; any motion in the picture until then is the chair coming to rest
STUCK = f"The chair did not move for {STUCK_S:.0f} s. Check that it is on, unlocked and free, then clear the fault."


class Limits(NamedTuple):
    rule: RuleName = "corridor"
    max_stick: float = 0.8


class Trouble(NamedTuple):
    """Something that forbids a start and, if it has a fault, ends any motion."""

    message: str
    fault: Fault | None = None


class Drive(NamedTuple):
    """What is kept from one start to its stop."""

    odometer: Odometer
    backup: BackupPolicy
    stuck: StuckWatch


class Controller:
    def __init__(
        self, boot: str, now_s: float, setup: Setup, limits: Limits, routes: Routes, journal: Callable[[Entry], None]
    ) -> None:
        self.modes = Modes(boot, now_s)
        self.episodes = Episodes(boot, setup, journal)
        self.drive: Drive | None = None
        self._memory: tuple[Odometer, Rule] | None = None  # of what lies beside the chair; it outlasts a stop
        self._stopped_s = now_s
        self._boot, self._setup, self._limits, self._routes = boot, setup, limits, routes
        self._camera = CameraWatch()
        self._sight: Sight | None = None  # this tick's, if it is fit to drive by
        self._last_sight: Sight | None = None
        self._shown: Readings | None = None  # the last sight's readings, once a status has needed them
        self._hindrance = ""
        self._verdict = Verdict(CENTRE, "clear")

    def sense(
        self, now_s: float, sight: Sight | None, commands: list[Command], troubles: list[Trouble], no_frames: str = ""
    ) -> Decision | None:
        """`no_frames` is why the camera gives none, if its reader knows."""
        self._sight = self._camera.update(sight, now_s)
        if sight:
            self._last_sight, self._shown = sight, None
        if not self.drive and now_s - self._stopped_s > COASTING_S and not (self._camera.sighted and self._is_still):
            self._memory = None  # Its own stick may be moving it anywhere.
        if self._memory:
            self._memory[0].advance(now_s)
        if self.drive:
            if self._sight:
                self.drive.stuck.update(self._sight, self.drive.odometer.motion)
            if self.drive.stuck.stuck:
                troubles = [*troubles, Trouble(STUCK, "stuck")]
        if problem := self._camera.problem:
            troubles = [*troubles, Trouble(no_frames or problem, "camera" if self._camera.failed else None)]
        self._hindrance = troubles[0].message if troubles else ""
        if self.drive and (worst := next((trouble for trouble in troubles if trouble.fault), None)) and worst.fault:
            self.modes.fail(worst.fault, worst.message, now_s)
        for command in commands:
            self._obey(command, now_s)
        self.modes.enforce(now_s)
        if (episode := self.episodes.running) and episode.errand and episode.errand.is_overdue(now_s):
            self.modes.halt("time limit", now_s)
        decision = self._decision(now_s)
        self._follow_modes(now_s)
        self.episodes.tick(now_s)
        return decision if self.drive else None

    def steer(self, now_s: float, choice: Choice | None) -> Stick | None:
        """The stick to send, or None if there is nothing new to go on. It moves the chair only on a fresh frame."""
        episode = self.episodes.running
        if episode and choice:
            episode.begin(now_s, choice)
        if not self.drive or (self._camera.sighted and not self._sight and self._wanted(now_s) != CENTRE):
            return None
        if self._sight:
            may_steer = self.modes.mode == "auto"
            self._verdict = self.drive.backup.check(
                self._wanted(now_s), self._sight, self.drive.odometer, now_s, may_steer
            )
        else:
            self._verdict = Verdict(CENTRE, "clear" if self._camera.sighted else "stopping")
        if self._verdict.gave_up:
            self.modes.halt("boxed in", now_s)
            self._follow_modes(now_s)
            return None
        return self._verdict.stick

    def note_sent(self, now_s: float, stick: Stick) -> None:
        if self.drive:
            self.drive.odometer.stick = stick
        if episode := self.episodes.running:
            episode.note_sent(now_s, stick, self._verdict.state, self._camera.sighted)

    def shut_down(self, now_s: float) -> None:
        self.modes.halt("interrupted", now_s)
        self._follow_modes(now_s)
        self.episodes.close(now_s)

    def status(self, now_s: float) -> Status:
        modes, episode = self.modes, self.episodes.latest
        route = episode.route if episode and modes.kind else self._routes.chosen
        self._shown = self._shown or (as_recorded(self._last_sight.readings) if self._last_sight else None)
        errand = episode.errand if episode and modes.kind else None
        return Status(
            boot=self._boot,
            stamp_s=now_s,
            mode=modes.mode,
            driver=modes.driver,
            fault=modes.fault,
            ending=modes.ending,
            message=(self._hindrance if modes.mode == "idle" and self._hindrance else modes.message)[:1000],
            ready=modes.mode == "idle" and not self._hindrance,
            route=self._routes.name,
            routes=tuple(self._routes.known),
            deployed=route.deployed,
            actions=tuple(action.name for action in route.task.actions),
            kind=modes.kind,
            step=episode.steps if episode else 0,
            good=episode.presses.count(True) if episode else 0,
            bad=episode.presses.count(False) if episode else 0,
            actor=route.actor.card.version if route.actor else None,
            probabilities=episode.probabilities if episode and modes.kind else (),
            readings=self._shown,
            stick=self.drive.odometer.stick if self.drive else CENTRE,
            backup=self._verdict.state if self.drive else "clear",
            frames_per_s=self._camera.frames_per_s,
            reward=route.task.reward,
            left_s=modes.left_s(now_s),
            leg=route.task.options[errand.option].name if errand and errand.option is not None else None,
        )

    @property
    def _is_still(self) -> bool:
        return bool(self._last_sight and self._last_sight.still)

    def _obey(self, command: Command, now_s: float) -> None:
        if command.sender == BUTTONS and command.stamp_s > now_s:  # Pressed just after the clock was read.
            command = msgspec.structs.replace(command, stamp_s=now_s)
        route = episode.route if (episode := self.episodes.running) else self._routes.chosen
        task = route.task
        prospect = Prospect(
            self._hindrance, route.deployed, bool(route.actor), route.time_limit_s, len(task.actions), task.roams,
            bool(task.options), self._routes.unfit_leg(task),
        )  # fmt: skip
        self.modes.obey(command, now_s, prospect)
        self.episodes.take(command, now_s)
        if command.verb == "route" and not self.modes.moving and self.modes.is_fresh(command, now_s):
            self._routes.choose(command.route)
        self._follow_modes(now_s)

    def _follow_modes(self, now_s: float) -> None:
        """Begin or end the drive and its episode, to match the mode."""
        if self.modes.moving and not self.drive:
            self._memory = self._memory or (
                Odometer(self._setup.motion, now_s),
                make_rule(self._limits.rule, self._setup),
            )
            odometer, rule = self._memory
            self.drive = Drive(odometer, BackupPolicy(rule, self._limits.max_stick), StuckWatch())
            if self.modes.kind:
                self.episodes.start(now_s, self._routes.chosen, self._routes, self.modes.kind)
        elif self.drive and not self.modes.moving:
            if episode := self.episodes.running:
                readings = self._last_sight.readings if self._last_sight and self._camera.sighted else None
                unsound_from_s = None
                if self.modes.fault:
                    unsound_from_s = now_s - 0.5 if self.drive.stuck.since_s is None else self.drive.stuck.since_s
                episode.end(now_s, self.modes.ending or "stop", readings, unsound_from_s and max(0.0, unsound_from_s))
            self.drive.odometer.stick = CENTRE
            self.drive, self._stopped_s = None, now_s

    def _decision(self, now_s: float) -> Decision | None:
        episode, modes = self.episodes.running, self.modes
        if not (episode and self.drive and self._sight and modes.moving):
            return None
        by_hand = modes.hand.action if modes.hand else None
        if modes.mode == "manual" and by_hand is None:
            return None  # Released: the step waits for the hand, or for a fresh start.
        if (self.drive.backup.escaping and modes.mode == "auto") or not episode.is_due(now_s, by_hand):
            return None
        readings, chosen = self._sight.readings, self._routes.chosen
        episode.offer(chosen)
        if episode.errand:
            return self._run_errand(episode, episode.errand, readings, now_s, by_hand)
        observation = episode.observe(readings, now_s)
        if episode.kind == "deployed" and episode.route.has_arrived(observation, episode.steps):
            modes.halt("arrived", now_s)
        elif episode.steps >= episode.route.task.episode_steps:
            is_unchanged = (chosen.task, chosen.deployed) == (episode.route.task, episode.route.deployed)
            if not (modes.follows_on and is_unchanged and (chosen.actor or not episode.route.actor)):
                modes.halt("time limit", now_s, "Stopped: the route has changed." if modes.follows_on else "")
            elif self.drive.stuck.since_s is None:  # Steps that may prove unsound stay in the episode that will say so.
                episode.end(now_s, "time limit", readings, None)
                episode = self.episodes.start(now_s, chosen, self._routes, episode.kind)
                observation = episode.observe(readings, now_s)
        return Decision(observation, episode.route.actor, episode.kind == "training", by_hand)

    def _run_errand(
        self, episode: Episode, errand: Errand, readings: Floats, now_s: float, by_hand: int | None
    ) -> Decision | None:
        if errand.leg:
            observation = episode.observe(readings, now_s)
            if errand.leg.has_arrived(observation, episode.steps - errand.first_step):
                errand.rest(now_s)
            elif episode.steps >= episode.route.task.episode_steps:
                self.modes.halt("time limit", now_s)
            else:
                return Decision(observation, None if episode.is_recovering else errand.leg.actor, False, by_hand)
        elif now_s >= errand.until_s:
            observation = episode.observe_crossroads(errand, readings)
            if not observation.mask.any():
                self.modes.halt("arrived", now_s)
            elif unfit := self._routes.unfit_leg(episode.route.task):
                self.modes.halt("stop", now_s, unfit)
            else:
                return Decision(observation, episode.route.actor, episode.kind == "training", None)
        return None

    def _wanted(self, now_s: float) -> Stick:
        episode = self.episodes.running
        if not episode:
            return self.modes.free_stick(now_s)
        return episode.stick if self.modes.mode == "auto" or self.modes.hand else CENTRE
