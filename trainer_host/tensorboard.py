"""A run's episodes as a TensorBoard events file in its folder."""

import struct
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.summary_pb2 import Summary
from tensorboardX.record_writer import masked_crc32c

from trainer_host.store.story import Result

EVENTS_FILE = "events.out.tfevents.episodes"


def write_events(folder: Path, results: Sequence[Result]) -> None:
    """Its clock is the time driven. It is written in place, so that a running TensorBoard reads on."""
    episodes = map(_episode, results, accumulate(result.driven_s for result in results))
    (folder / EVENTS_FILE).touch()
    with (folder / EVENTS_FILE).open("r+b") as file:
        file.write(b"".join([_framed(Event(file_version="brain.Event:2")), *episodes]))
        file.truncate()


@lru_cache(maxsize=20_000)
def _episode(result: Result, driven_s: float) -> bytes:
    scalars = {
        "return": result.total,
        "presses": result.presses,
        "backup_cost": result.backup,
        "earned": result.earned,
        "length": result.length,
        "reached_goal": result.ending in ("goal", "arrived"),
        "zones": result.zones,
        "contacts": result.contacts,
    }
    values = [
        Summary.Value(tag=f"{result.kind}/{name}", simple_value=float(value))
        for name, value in scalars.items()
        if value is not None
    ]
    return _framed(Event(wall_time=driven_s, step=result.steps, summary=Summary(value=values)))


def _framed(event: Event) -> bytes:
    content = event.SerializeToString()
    return b"".join(
        part + struct.pack("<I", masked_crc32c(part)) for part in (struct.pack("<Q", len(content)), content)
    )
