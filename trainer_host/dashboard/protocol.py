"""What a page may ask for over its socket, as JSON with the class's name in lower case under `type`."""

from typing import Annotated

import msgspec
from msgspec import Meta

from pi_app.records import Command, Name, Record, Reward

MAX_ASK_BYTES = 4096


class Ask(Record, tag=str.lower):
    pass


class Seen(Ask):
    """The page has taken in one more status, and has room for another."""


class Say(Ask):
    command: Command  # The server replaces its `sender`.


class TakeControl(Ask):
    pass


class Simulate(Ask):
    """Switches the demo's simulated operator."""

    on: bool


class Create(Ask):
    route: Name
    episode_steps: Annotated[int, Meta(ge=1, le=10_000)]
    advised_by: Name | None = None
    reward: Reward | None = None  # With neither, it is like the default route.
    learner: Name | None = None


class RollBack(Ask):
    route: Name
    episode: Annotated[int, Meta(ge=1, le=1 << 31)] | None  # None follows the learner again


class Deploy(Ask):
    route: Name


class Withdraw(Ask):
    route: Name


RouteAsk = Create | RollBack | Deploy | Withdraw
AnyAsk = Seen | Say | TakeControl | Simulate | RouteAsk
asks = msgspec.json.Decoder(AnyAsk)
