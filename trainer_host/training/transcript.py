"""An episode's facts as the learner's transitions."""

import numpy as np

from pi_app.control.observation import Advisor, Observation, Observer
from pi_app.control.rewards import backup_reward
from pi_app.records import Task
from trainer_host.learning.interface import Episode
from trainer_host.store.story import Story


class Transcript:
    """Keeps the observations worked out so far, so that a growing episode costs only its new steps."""

    def __init__(self, story: Story, task: Task, advisor: Advisor | None = None) -> None:
        self.story = story
        self._task, self._advisor = task, advisor
        self._observer: Observer | None = None
        self._observations: list[Observation] = []

    def episode(self) -> Episode | None:
        """None while there is nothing to learn from."""
        story, start, end = self.story, self.story.start, self.story.end
        if start is None or start.task.actions != self._task.actions:
            return None
        steps = story.steps[: story.first_loss]  # Reckoning cannot cross a gap.
        readings = [step.readings for step in steps]
        if is_whole := bool(end and end.readings and story.first_loss is None):
            readings.append(end.readings)  # type: ignore[arg-type, union-attr]
        self._observer = self._observer or Observer(self._task, start.setup, self._advisor)
        for index in range(len(self._observations), len(readings)):
            if index:
                self._observer.advance(steps[index - 1])
            self._observations.append(self._observer.observe(readings[index]))
        count = len(self._observations) - 1
        if count < 1:
            return None

        steps = steps[:count]
        actions = np.array([step.action for step in steps], np.int32)
        usable = (
            np.array([step.sighted for step in steps]) & (actions < len(self._task.actions)) & (not story.discarded)
        )
        if end and end.unsound_from_s is not None:
            usable &= [step.at_s + step.duration_s <= end.unsound_from_s for step in steps]
        discounts = np.ones(count, np.float32)
        discounts[-1] = not (is_whole and end and end.ending == "goal")
        features, advice, masks = map(np.array, zip(*self._observations, strict=True))
        versions = {step.actor for step in steps}
        return Episode(
            number=story.number - 1,
            observations=features,
            advice=advice.astype(np.float32),
            masks=masks,
            actions=actions * usable,
            rewards=(story.press_rewards()[:count] + [backup_reward(step) for step in steps]).astype(np.float32),
            discounts=discounts,
            usable=usable,
            demonstrated=np.array([step.by == "person" for step in steps]),
            finished=story.closed,
            actor_version=versions.pop() if len(versions) == 1 else None,
        )
