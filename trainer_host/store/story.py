"""All that is known of one episode, gathered from its facts."""

from typing import Any

from pi_app.control.rewards import backup_reward, press_rewards
from pi_app.records import AnyFact, Close, Discard, End, Ending, EpisodeKind, Press, Record, Start, Step, Undo, Witness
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
    zones: int | None = None  # these three are known only in the simulator
    contacts: int | None = None
    chair_s: float | None = None

    @property
    def total(self) -> float:
        return round(self.presses + self.backup, 3)

    @property
    def counts(self) -> bool:
        """An episode that was discarded, or cut short by closing a program, says nothing of the chair."""
        return not self.discarded and self.ending != "interrupted"

    def as_json(self) -> dict[str, Any]:
        line = {"episode": self.episode, "steps": self.steps, "return": self.total}
        return (
            line
            if self.zones is None
            else line | {"zones": self.zones, "contacts": self.contacts, "chair_seconds": self.chair_s}
        )


class Story:
    def __init__(self, number: int) -> None:
        self.number = number  # from 1
        self.start: Start | None = None
        self.steps: list[Step] = []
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
        )
