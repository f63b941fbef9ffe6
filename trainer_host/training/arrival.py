"""Learns, from where the operator pressed "goal", how a deployed route can tell by itself that it is there."""

import msgspec
import numpy as np
import onnx

from pi_app.control.actor import CARD_KEY
from pi_app.control.survey import Survey, Surveyor
from pi_app.errors import UserError
from pi_app.records import ActorCard, Arrival
from trainer_host.store.run import RunStore
from trainer_host.store.story import Story

FEWEST_GOALS = 3
MOST_GOALS = 20  # the latest
APPROACH_STEPS = 8
TIME_ALLOWANCE = 1.5  # times the longest of them, which leaves room to go back for a missed door


def deployable(store: RunStore, model: bytes) -> bytes:
    """`model`, with the run's arrival signal on its card if its task has a goal."""
    graph = onnx.load_model_from_string(model)
    (entry,) = (entry for entry in graph.metadata_props if entry.key == CARD_KEY)
    card = msgspec.json.decode(entry.value, type=ActorCard)
    arrival = learn_arrival(store) if card.task.needs_arrival else None
    entry.value = msgspec.json.encode(msgspec.structs.replace(card, arrival=arrival)).decode()
    content: bytes = graph.SerializeToString()
    return content


def learn_arrival(store: RunStore) -> Arrival:
    goals = [result for result in store.results() if result.ending == "goal" and result.length > 1][-MOST_GOALS:]
    if len(goals) < FEWEST_GOALS:
        raise UserError(
            f"Only {len(goals)} episodes ended at the goal, and a route needs {FEWEST_GOALS} to learn where that is."
            " Teach it more, and press goal on arriving."
        )
    approaches = [_surveys(store.story(result.episode))[-APPROACH_STEPS:] for result in goals]
    ends_m = np.array([approach[-1].place_m for approach in approaches])
    # Medians, so that one press of "goal" in the wrong place does not move it.
    centre_m = complex(np.median(ends_m.real), np.median(ends_m.imag))
    heading = sum(survey.facing for approach in approaches for survey in approach)
    heading = heading / abs(heading) if heading else 1
    spread_m = 1.5 * np.median(abs(((ends_m - centre_m) / heading).real))
    # Reckoned distance errs by several percent with the battery, so carry on past the usual place.
    line_m = centre_m + heading * min(max(spread_m, 0.025 * abs(centre_m), 0.5), 1.5)
    return Arrival(
        place_m=(float(line_m.real), float(line_m.imag)),
        heading_rad=float(np.angle(heading)),
        radius_m=float(2.5 + 2 * np.median(abs(ends_m - centre_m))),
        earliest_step=int(0.6 * np.quantile([result.length for result in goals], 0.25)),
        time_limit_s=max(1.0, TIME_ALLOWANCE * max(result.driven_s for result in goals)),
    )


def _surveys(story: Story) -> list[Survey]:
    assert story.start, "an episode with no start never counts as a goal"
    surveyor, surveys = Surveyor(story.start.setup), []
    for step in story.steps:
        surveys.append(surveyor.survey(np.array(step.readings)))
        surveyor.advance(step)
    return surveys
