"""A study file, and the runs that it stands for."""

import hashlib
import itertools
import math
import pkgutil
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol, cast

import msgspec
from msgspec import Meta

from pi_app.errors import UserError
from pi_app.files import read_toml, validate
from pi_app.records import Name, Record
from trainer_host.learning.settings import merge
from trainer_host.study.sampling import RandomSettings, Span

MAX_RUNS = 10_000

Command = Literal["sim", "gym"]
Table = dict[str, Any]


class StudyFile(Record):
    """A run is `base`, one combination of the values in `each`, one of `variants` and one `random` draw, in layers."""

    command: Command
    base: Table = {}
    each: dict[str, Annotated[list[Any], Meta(min_length=1)]] = {}
    variants: dict[Name, Table] = {}
    random: RandomSettings | None = None
    stop_early: bool = False  # end a run once its verdict is known

    def __post_init__(self) -> None:
        if self.random and self.stop_early:
            raise ValueError("`random` compares mean returns, so every run must go to its end. Remove `stop_early`")


class Run(Record):
    command: Command
    variant: str
    case: Table  # its values from `each`
    options: Table
    stop_early: bool
    drawn: Table = {}  # its random settings
    point: tuple[float, ...] = ()  # and where they lie in the unit cube

    @property
    def label(self) -> str:
        return " ".join([self.variant, *(f"{key}={value}" for key, value in (self.case | self.drawn).items())])

    @property
    def key(self) -> str:
        """Editing the study file repeats only the runs that the edit changes."""
        content = msgspec.json.encode([self.command, self.options, self.stop_early], order="sorted")
        return hashlib.sha256(content).hexdigest()[:16]

    @property
    def mean_of(self) -> int:
        return runner(self.command).mean_of(self.options)


class Outcome(Record):
    """What came of a run."""

    steps: list[int]  # the run's total at the end of each episode
    returns: list[float]
    learned_episode: int | None  # counting from 1
    holds: bool | None = None  # None if it did not learn, ended too soon to say, or has no such test
    contacts: int | None = None
    minutes: tuple[float, float] | None = None  # to learn: of driving, and with the trips back

    @property
    def learned_steps(self) -> int | None:
        return self.steps[self.learned_episode - 1] if self.learned_episode else None


class Runner(Protocol):
    """The module that runs one command's runs."""

    def mean_of(self, options: Table) -> int:
        """How many episodes its running mean takes."""
        ...

    def check(self, options: Table, source: str) -> None: ...

    def perform(self, options: Table, stop_early: bool) -> Outcome: ...


def runner(command: Command) -> Runner:
    module: Runner = pkgutil.resolve_name(f"trainer_host.study.{command}_runs")
    return module


def _sets(table: Any, keys: list[str]) -> bool:
    return not keys or (isinstance(table, dict) and keys[0] in table and _sets(table[keys[0]], keys[1:]))


def plan(path: Path) -> list[Run]:
    """Every run of a study, checked. Variants take turns, so that a study cut short still compares them."""
    match table := read_toml(path):
        case {"random": {"ranges": dict(ranges)}}:  # One by one, so that an error can name it.
            for ranged, span in ranges.items():
                validate(span, cast(type[object], Span), f"{path}, range `{ranged}`")
    study = validate(table, StudyFile, str(path))
    variants = study.variants or {path.stem: {}}
    if (
        count := len(variants) * (study.random.draws if study.random else 1) * math.prod(map(len, study.each.values()))
    ) > MAX_RUNS:
        raise UserError(f"{path} asks for {count:,} runs. Split it into studies of at most {MAX_RUNS:,}.")
    runs = []
    draws = [study.random.draw(number) for number in range(study.random.draws)] if study.random else [({}, ())]
    for (drawn, point), *values in itertools.product(draws, *study.each.values()):
        case = dict(zip(study.each, values, strict=True))
        for name, changes in variants.items():
            if clash := case.keys() & changes.keys():
                raise UserError(f"{path}: `{min(clash)}` is in both `each` and variant `{name}`. Remove one.")
            for ranged in study.random.ranges if study.random else ():
                if _sets(merge(case, changes), ranged.split(".")):
                    raise UserError(
                        f"{path}: `{ranged}` is in `random`, and in `each` or variant `{name}`. Remove one."
                    )
            options = merge(study.base, case, changes, drawn)
            runner(study.command).check(options, f"{path}, variant `{name}`")
            runs.append(Run(study.command, name, case, options, study.stop_early, drawn, point))
    return runs
