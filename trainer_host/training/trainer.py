"""Teaches one route's learner from its run folder. It reads the log, and writes only the files derived from it."""

import json
import logging
from itertools import groupby

from pi_app.control.actor import ActorRefused, OnnxActor, digest_of
from pi_app.control.observation import observation_size
from pi_app.errors import UserError
from pi_app.files import unused_name, write_whole
from pi_app.records import Setup, Step
from trainer_host.learning.driver import Driver
from trainer_host.learning.interface import Actor, Search
from trainer_host.presets import Plan
from trainer_host.store.run import RunStore
from trainer_host.training.cards import export_actor
from trainer_host.training.errand_transcript import ErrandTranscript
from trainer_host.training.imagination import DrivenFloor
from trainer_host.training.ranking import best_episode
from trainer_host.training.transcript import Transcript

EXCHANGE_STEPS = 5  # between one actor and the next
FEATURES = "1"  # Raise it when facts give other transitions than before: checkpoints are then made again from the log.
log = logging.getLogger(__name__)


class RouteTrainer:
    def __init__(self, store: RunStore, plan: Plan, setup: Setup | None = None) -> None:
        """`setup` is the chair's, for a search, which has an actor to offer before any episode has told of it."""
        self.store, self.plan = store, plan
        self.driver = self._new_driver()
        self.steps_read = 0
        self._driven = DrivenFloor()
        self.last_id = 0
        self._was_unsound = False
        self._transcripts: dict[int, Transcript | ErrandTranscript] = {}
        self._unsaved_episodes: list[int] = []
        start = store.latest_start()
        self._setup = setup or (start.setup if start else Setup())
        advisor = store.advisor_path.read_bytes() if store.advisor_path.exists() else None
        # The chair must still refuse a search that began at an actor for another camera.
        begun = store.start_path.read_bytes() if plan.request.start_from else None
        self._start_setup = OnnxActor(begun, digest_of(begun)).card.setup if begun else None
        self._advisor = OnnxActor(advisor, digest_of(advisor)).probabilities if advisor else None
        if store.checkpoint_path.exists():
            self._resume()

    def absorb(self, limit: int = 1000) -> bool:
        """Show the learner up to `limit` new records. False if there were none."""
        rows = self.store.rows_after(self.last_id, limit)
        for number, group in groupby(rows, lambda row: row.number):
            transcript = self._transcripts.get(number) or self._read_again(number)
            was_closed = transcript.story.closed
            for row in group:
                self.last_id = row.id
                self.steps_read += isinstance(row.fact, Step)
                if row.seq > transcript.story.last_seq:
                    transcript.story.add(row.seq, row.fact)
                else:  # It fills a hole.
                    transcript = self._read_again(number)
                if transcript.story.closed:  # A search acts on this at once, so a replay must not see past it.
                    self._show(transcript)
            self._setup = transcript.story.start.setup if transcript.story.start else self._setup
            if not transcript.story.closed:
                self._show(transcript)
            if transcript.story.closed and not was_closed:
                self._unsaved_episodes.append(number)
        return bool(rows)

    def actor_model(self) -> bytes | None:
        actor = self.driver.actor()
        return self._export(actor) if actor else None

    @property
    def episode_ended(self) -> bool:
        """Since `keep_actors` was last called."""
        return bool(self._unsaved_episodes)

    def keep_actors(self, model: bytes | None) -> None:
        """The latest, one for each episode that has ended, and the best of those. A search's are not its candidates."""
        ended, self._unsaved_episodes = self._unsaved_episodes, []
        if model is None or not self._is_sound(model):
            return
        write_whole(self.store.actor_path, model)
        if ended and isinstance(self.driver.learner, Search) and (centre := self.driver.best()):
            model = self._export(centre)
        if ended and not self.store.episode_actor_path(ended[-1]).exists():
            write_whole(self.store.episode_actor_path(ended[-1]), model)
        if ended and (best := best_episode(self.store)):
            write_whole(self.store.best_path, self.store.episode_actor_path(best).read_bytes())

    def checkpoint(self) -> None:
        driven = json.dumps(sorted(self._driven.cells))
        place = {"last_id": str(self.last_id), "steps_read": str(self.steps_read), "driven": driven}
        self.driver.save(
            self.store.checkpoint_path, place | {"log": self.store.fingerprint(self.last_id), "features": FEATURES}
        )

    def _show(self, transcript: Transcript | ErrandTranscript) -> None:
        for episode in transcript.episodes():
            self.driver.observe(episode)

    def _export(self, actor: Actor) -> bytes:
        return export_actor(actor, self.plan.task, self._start_setup or self._setup)

    def _is_sound(self, model: bytes) -> bool:
        """By the chair's own check, so that whatever the learner does, the last good actor stays on disk."""
        try:
            OnnxActor(model, digest_of(model))
        except ActorRefused as error:
            if not self._was_unsound:
                log.warning("The learner's actor is held back: %s. Lower its learning rate, and retrain.", error)
            self._was_unsound = True
            return False
        return True

    def _new_driver(self) -> Driver:
        request, task = self.plan.request, self.plan.task
        driver = Driver(request.learner, self.plan.settings, (observation_size(task),), task.choices, request.seed)
        if request.start_from:
            driver.start_from(self.store.start_path.read_bytes())
        return driver

    def _resume(self) -> None:
        path = self.store.checkpoint_path
        try:
            extra = self.driver.load(path)
            if (extra["log"], extra["features"]) != (self.store.fingerprint(int(extra["last_id"])), FEATURES):
                raise UserError(f"{path} was made from another log, or by another release.")
            self.last_id, self.steps_read = int(extra["last_id"]), int(extra["steps_read"])
            self._driven = DrivenFloor(json.loads(extra["driven"]))
        except (ValueError, KeyError) as error:
            path.rename(aside := unused_name(path, "unusable"))
            log.warning("%s It is now %s, and the route is learned again from its stored steps.", error, aside.name)
            self.driver = self._new_driver()

    def _read_again(self, number: int) -> Transcript | ErrandTranscript:
        story, plan = self.store.story(number, self.last_id), self.plan
        transcript = (
            ErrandTranscript(story, plan) if plan.task.options else Transcript(story, plan, self._driven, self._advisor)
        )
        self._transcripts = {**dict(list(self._transcripts.items())[-1:]), number: transcript}
        return transcript
