"""What the chair and the trainer say to each other: one MessagePack message in each ZeroMQ frame."""

from typing import Annotated, Literal

import msgspec
import zmq
from msgspec import Meta

from pi_app.control.actor import MAX_ACTOR_BYTES
from pi_app.records import Command, Count, Entry, Name, Readings, Record, Setup, Status, Task, Text

PROTOCOL = 2
DEFAULT_PORT = 5577
MAX_MESSAGE_BYTES = 1 << 20
PART_BYTES = 20_000  # Nothing larger is sent towards the chair, so that a stop never waits long behind it.
SILENCE_S = 2.0  # Each end takes the other for gone after this.

Digest = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


class Message(Record, tag=str.lower):
    pass


class Version(msgspec.Struct):
    """All that every release's Hello and Refusal have in common."""

    protocol: int = PROTOCOL


# From the chair.


class Hello(Message):
    protocol: int
    boot: Name
    setup: Setup
    boots: dict[Name, Count]  # how many records each boot has journalled


class Records(Message):
    """A stretch of one boot's journal. Before `elsewhere` it went to another run; from there to `first` it is lost."""

    boot: Name
    elsewhere: Count
    first: Count
    entries: tuple[Entry, ...]


class Report(Message):
    status: Status
    loop_ms: tuple[float, float]  # from a frame's arrival to its command: the median and the 99th percentile
    unsent: Count  # records
    refusal: Text  # why the latest actor may not drive


class Video(Message):
    jpeg: bytes
    regions: tuple[tuple[tuple[float, float], ...], ...]  # the backup policy's, as polygons in pixels
    readings: Readings | None = None  # of this picture


class Fetch(Message):
    digest: Digest
    offset: Count


# From the trainer.


class Welcome(Message):
    run: Name
    stands: dict[Name, Count]  # for each boot, the first record that the trainer lacks


class Refusal(Message):
    reason: Text


class Stored(Message):
    boot: Name
    stands: Count


class Pulse(Message):
    """Shows that the trainer is there. It proves nothing of the operator."""

    wants_video: bool  # one more frame
    behind_steps: Count  # stored, and not yet learned from


class Order(Message):
    command: Command


class Blob(Record):
    digest: Digest
    size: Annotated[int, Meta(ge=1, le=MAX_ACTOR_BYTES)]


class Offer(Message):
    """What a route should be. A deployed route heeds only `deploy` and `withdraw`, which a person asks for."""

    purpose: Literal["train", "deploy", "withdraw"]
    task: Task
    actor: Blob | None = None
    advisor: Blob | None = None
    choice: Text = ""  # random for each time that a person deploys or withdraws


class Part(Message):
    digest: Digest
    offset: Count
    content: bytes  # empty if the trainer no longer has it


FromChair = Hello | Records | Report | Video | Fetch
FromTrainer = Welcome | Refusal | Stored | Pulse | Order | Offer | Part

encode = msgspec.msgpack.encode
from_chair = msgspec.msgpack.Decoder(FromChair)
from_trainer = msgspec.msgpack.Decoder(FromTrainer)
MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


def bound(socket: zmq.Socket[bytes]) -> None:
    """ZeroMQ's defaults take messages of any size, queue a thousand of them, and hang at exit."""
    socket.linger = 0
    socket.maxmsgsize = MAX_MESSAGE_BYTES
    socket.sndhwm = socket.rcvhwm = 64
