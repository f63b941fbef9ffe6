"""An errand's facts as the learner's transitions: one for each leg, however many steps it took."""

from itertools import pairwise

import numpy as np

from pi_app.control.errand import Crossroads
from pi_app.control.rewards import backup_reward
from pi_app.records import PRESS_REWARD
from trainer_host.learning.interface import Episode
from trainer_host.presets import Plan
from trainer_host.store.story import Story
from trainer_host.training.transcript import is_same_task, sound_steps

MOST_LEG_COST = PRESS_REWARD / 2  # Otherwise one leg that went astray would outweigh many presses.


class ErrandTranscript:
    def __init__(self, story: Story, plan: Plan) -> None:
        self.story = story
        self._task, self._crossroads = plan.task, Crossroads(plan.task)

    def episodes(self) -> list[Episode]:
        story, end = self.story, self.story.end
        if story.start is None or story.first_loss is not None or not is_same_task(story.start.task, self._task):
            return []
        legs = [leg for leg in story.legs if leg.option < len(self._task.options)]
        marks = [(leg.first_step, leg.readings) for leg in legs] + (
            [(end.steps, end.readings)] if end and end.readings else []
        )
        if len(marks) < 2 or legs != story.legs or marks[0][0]:
            return []
        spans = [slice(first, until) for (first, _), (until, _) in pairwise(marks)]
        ended = [None, *(leg.option for leg in legs)]
        seen = [self._crossroads.observe(readings, option) for (_, readings), option in zip(marks, ended, strict=False)]
        features, advice, masks = map(np.array, zip(*(observation[:3] for observation in seen), strict=True))
        presses, sound = story.press_rewards(), sound_steps(story)
        costs = [max(sum(map(backup_reward, story.steps[span])), -MOST_LEG_COST) for span in spans]
        actions = np.array([leg.option for leg in legs[: len(spans)]], np.int32)
        usable = np.array([sound[span].all() for span in spans]) & masks[np.arange(len(spans)), actions]
        discounts, may_go_on = np.ones(len(spans), np.float32), masks.sum(axis=1) > 0
        if end and end.readings:
            is_final = end.ending in ("goal", "arrived", "time limit", "boxed in")
            usable[-1] &= is_final or presses[spans[-1]].any()  # A leg that was cut short tells only by its presses.
            discounts[-1] = not is_final
        return [
            Episode(
                number=story.number - 1,
                observations=features,
                advice=advice.astype(np.float32),
                masks=masks | ~may_go_on[:, None],
                actions=actions,
                rewards=np.add([presses[span].sum() for span in spans], costs, dtype=np.float32),
                discounts=discounts * may_go_on[1:],
                usable=usable & (not story.discarded),
                finished=story.closed,
                actor_version=story.sole_actor,
            )
        ]
