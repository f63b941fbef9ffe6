"""Stored runs as CSV tables."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from pi_app.control.rewards import backup_reward
from pi_app.records import READINGS
from trainer_host.store.run import RunStore

EPISODES = (
    "episode steps minutes length kind ending return presses backup_cost actor zones contacts chair_seconds earned"
)
STEPS = "episode step at_s duration_s action chosen_by actor presses backup_cost sighted stick_x stick_y"

FORMULA = re.compile(r"(\A|[;\t\r\n])([\s\"]*[=+\-@])")

Row = Sequence[object]


def write_tables(runs: Sequence[tuple[str, str, RunStore]], out: Path) -> Iterator[Path]:
    """`runs` are each a run's name, a route's name and its store. Gives each file once it is written."""
    readings = [f"reading_{number}" for number in range(1, READINGS + 1)]
    tables = {
        "episodes.csv": (EPISODES.split(), _episodes),
        "steps.csv": ([*STEPS.split(), *readings, "earned", "leg"], _steps),
    }
    for file, (columns, rows_of) in tables.items():
        rows = ((run, name, *row) for run, name, store in runs for row in rows_of(store))
        _write(out / file, ["run", "route", *columns], rows)
        yield out / file


def _episodes(store: RunStore) -> Iterator[Row]:
    results = store.results()
    for r, driven_s in zip(results, accumulate(result.driven_s for result in results), strict=True):
        yield (
            r.episode, r.steps, driven_s / 60, r.length, r.kind, r.ending, r.total, r.presses, r.backup, r.actor,
            r.zones, r.contacts, r.chair_s, r.earned,
        )  # fmt: skip


def _steps(store: RunStore) -> Iterator[Row]:
    for result in store.results():
        story = store.story(result.episode)
        assert story.start, "an episode without its start counts as interrupted"
        names = dict(enumerate(action.name for action in story.start.task.actions))
        options, leg = dict(enumerate(option.name for option in story.start.task.options)), None
        legs = {leg.first_step: options.get(leg.option) for leg in story.legs}
        for step, presses in zip(story.steps, story.press_rewards().tolist(), strict=True):
            leg = legs.get(step.index, leg)
            stick = sum(sent.duration_s * complex(sent.x, sent.y) for sent in step.sent) / (step.duration_s or 1)
            yield (
                result.episode, step.index + 1, step.at_s - story.start.at_s, step.duration_s, names.get(step.action),
                step.by, step.actor, presses, backup_reward(step), int(step.sighted), stick.real, stick.imag,
                *step.readings, step.earned, leg,
            )  # fmt: skip


def _write(path: Path, columns: Row, rows: Iterable[Row]) -> None:
    with path.open(
        "w", encoding="utf-8-sig", errors="replace", newline=""
    ) as file:  # Excel needs the mark for accents.
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula. Some split cells at semicolons and tabs too."""
    if isinstance(value, str):
        return FORMULA.sub(r"\1'\2", value)
    return round(value, 4) if isinstance(value, float) else value
