"""An episode's facts as the learner's transitions."""

import numpy as np
from numpy.typing import NDArray

from pi_app.control.observation import Advisor, Observation, Observer
from pi_app.control.rewards import backup_reward
from pi_app.records import Readings, Setup, Step, Task
from trainer_host.learning.interface import Episode
from trainer_host.presets import Plan
from trainer_host.store.story import Story
from trainer_host.training.imagination import DrivenFloor, Imagination


def is_same_task(driven: Task, learned: Task) -> bool:
    """As far as its steps' meaning goes."""
    return (driven.actions, driven.options, driven.reward) == (learned.actions, learned.options, learned.reward)


def sound_steps(story: Story) -> NDArray[np.bool_]:
    until_s = story.end.unsound_from_s if story.end else None
    ends_s = (step.at_s + step.duration_s for step in story.steps)
    return np.array(
        [s.sighted and (until_s is None or end_s <= until_s) for s, end_s in zip(story.steps, ends_s, strict=True)],
        bool,
    )


class Transcript:
    """Keeps the observations worked out so far, so that a growing episode costs only its new steps."""

    def __init__(self, story: Story, plan: Plan, driven: DrivenFloor, advisor: Advisor | None = None) -> None:
        self.story = story
        self._plan, self._advisor = plan, advisor
        self._observer: Observer | None = None
        self._observations: list[Observation] = []
        self._imagination = Imagination(plan.task.actions, driven)

    def episodes(self) -> list[Episode]:
        """The real one and any imagined one, or nothing while there is nothing to learn from."""
        story, end, shaping = self.story, self.story.end, self._plan.shaping
        if story.start is None or not is_same_task(story.start.task, self._plan.task):
            return []
        steps = story.steps[: story.first_loss]  # Reckoning cannot cross a gap.
        last = end.readings if end and story.first_loss is None else None
        self._observe(story.start.setup, steps, [step.readings for step in steps] + ([last] if last else []))
        count = len(self._observations) - 1
        if count < 1:
            return []

        steps = steps[:count]
        actions = np.array([step.action for step in steps], np.int32)
        usable = sound_steps(story)[:count] & (actions < len(self._plan.task.actions))
        discounts = np.ones(count, np.float32)
        discounts[-1] = not (last and end and end.ending == "goal")
        presses = story.press_rewards()[:count]
        levels = presses.cumsum()
        if shaping.levels:
            # Q then gains the presses so far, which changes no choice. It rises smoothly along the route, where it
            # would otherwise drop by a press at each zone's edge.
            presses = levels * (1 - self._plan.settings.discount * discounts)
        presses = presses + shaping.goal * (1 - discounts)
        features, advice, masks = map(np.array, zip(*(seen[:3] for seen in self._observations), strict=True))
        real = Episode(
            number=story.number - 1,
            observations=features,
            advice=advice.astype(np.float32),
            masks=masks,
            actions=actions * usable,
            rewards=(presses + np.array([backup_reward(step) + step.earned for step in steps])).astype(np.float32),
            discounts=discounts,
            usable=usable & (not story.discarded),
            finished=story.closed,
            actor_version=story.sole_actor,
        )
        imagined = self._imagination.episode(real, levels * shaping.levels + shaping.optimism)
        return [real, imagined] if imagined else [real]

    def _observe(self, setup: Setup, steps: list[Step], readings: list[Readings]) -> None:
        self._observer = self._observer or Observer(self._plan.task, setup, self._advisor)
        for index in range(len(self._observations), len(readings)):
            if index:
                self._observer.advance(steps[index - 1])
            self._observations.append(self._observer.observe(readings[index]))
            if self._plan.shaping.optimism and self._plan.task.observation == "place" and not self.story.discarded:
                self._imagination.look(index, self._observer.surveyor)
