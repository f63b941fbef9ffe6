"""All that is known of one episode, gathered from its facts."""

from typing import Any

from pi_app.control.rewards import backup_reward, press_rewards
from pi_app.records import (
    AnyFact,
    Close,
    Discard,
    End,
    Ending,
    EpisodeKind,
    Leg,
    Press,
    Record,
    Start,
    Step,
    Undo,
    Witness,
)
from pi_app.vision.sight import Floats


class Result(Record):
    """One episode, as it is reported."""

    episode: int  # from 1
    steps: int  # the run's total so far
    length: int  # its own steps
    kind: EpisodeKind
    ending: Ending
    presses: float  # the two parts of the return
    backup: float
    driven_s: float
    actor: int | None  # the version that drove last
    discarded: bool = False
    zones: int | None = None  # these four are known only in the simulator
    contacts: int | None = None
    chair_s: float | None = None
    metres: float | None = None
    earned: float | None = None  # a third part of the return, where the chair rewards itself
    interventions: int | None = None  # the steps in which the backup policy stopped or steered the chair

    @property
    def total(self) -> float:
        return round(self.presses + self.backup + (self.earned or 0), 3)

    @property
    def counts(self) -> bool:
        """An episode that was discarded, or cut short by closing a program, says nothing of the chair."""
        return not self.discarded and self.ending != "interrupted"

    def as_json(self) -> dict[str, Any]:
        line: dict[str, Any] = {"episode": self.episode, "steps": self.steps, "return": self.total}
        if self.zones is not None:
            line |= {"zones": self.zones, "contacts": self.contacts, "chair_seconds": self.chair_s}
        if self.earned is not None:
            line |= {"interventions": self.interventions} | ({} if self.metres is None else {"metres": self.metres})
        return line


class Story:
    def __init__(self, number: int) -> None:
        self.number = number  # from 1
        self.start: Start | None = None
        self.steps: list[Step] = []
        self.legs: list[Leg] = []
        self.presses: list[Press] = []
        self.end: End | None = None
        self.witness: Witness | None = None
        self.discarded = self.closed = False
        self.last_seq = -1
        self.first_loss: int | None = None  # how many steps came before the first record that is missing

    def add(self, seq: int, fact: AnyFact) -> None:
        """In the order of `seq`."""
        match fact:
            case Start():
                self.start = fact
            case Step():
                if fact.index != len(self.steps) and self.first_loss is None:
                    self.first_loss = len(self.steps)
                self.steps.append(fact)
            case Leg():
                self.legs.append(fact)
            case End():
                if fact.steps != len(self.steps) and self.first_loss is None:
                    self.first_loss = len(self.steps)
                self.end = fact
            case Press():
                self.presses.append(fact)
            case Undo():
                del self.presses[-1:]
            case Discard():
                self.discarded = True
            case Close():
                self.closed = True
            case Witness():
                self.witness = fact
        self.last_seq = seq

    def press_rewards(self) -> Floats:
        return press_rewards(self.steps, self.presses)

    @property
    def sole_actor(self) -> int | None:
        """The version whose return this is: it made every choice, and nothing outside cut it short."""
        start, end, versions = self.start, self.end, {step.actor for step in self.steps}
        is_whole = end is None or end.ending in ("goal", "arrived", "boxed in")
        if start and end and end.ending == "time limit":  # The time that a person set can run out at any step.
            is_whole = not start.task.roams or end.steps >= start.task.episode_steps
        is_own = start and start.kind == "training" and all(step.by != "person" for step in self.steps)
        is_known = self.first_loss is None and (end or not self.closed)
        return versions.pop() if is_whole and is_own and is_known and len(versions) == 1 else None

    def result(self) -> Result:
        """Its `steps` is its own: the store adds up the run's."""
        witness = self.witness
        return Result(
            episode=self.number,
            steps=len(self.steps),
            length=len(self.steps),
            kind=self.start.kind if self.start else "training",
            ending=self.end.ending if self.end and self.start and self.first_loss is None else "interrupted",
            presses=float(self.press_rewards().sum()),
            backup=sum(map(backup_reward, self.steps), 0.0),
            driven_s=sum(step.duration_s for step in self.steps),
            actor=self.steps[-1].actor if self.steps else None,
            discarded=self.discarded,
            zones=witness.zones if witness else None,
            contacts=witness.contacts if witness else None,
            chair_s=witness.chair_s if witness else None,
            metres=witness.driven_m if witness else None,
            earned=sum((step.earned for step in self.steps), 0.0) if self.start and self.start.task.roams else None,
            interventions=sum(step.backup_s > 0 for step in self.steps),
        )
