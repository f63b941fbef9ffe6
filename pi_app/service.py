"""The loop with everything that works beside it: the journal, the stored actors and the link."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from pi_app.control.backup import make_rule
from pi_app.control.controller import Controller, Limits
from pi_app.devices.interfaces import Drive, Health, Panel, Sensor
from pi_app.link.client import Client
from pi_app.link.keeper import Keeper
from pi_app.link.pairing import installed_pairing
from pi_app.loop import Loop
from pi_app.records import Setup


class Service(NamedTuple):
    loop: Loop
    keeper: Keeper
    client: Client | None  # None until the chair is paired


@contextmanager
def open_service(
    data_dir: Path,
    max_records: int,
    setup: Setup,
    limits: Limits,
    sensor: Sensor,
    drive: Drive,
    panels: Sequence[Panel],
    now_s: float,
    camera: Health | None = None,
) -> Iterator[Service]:
    boot = secrets.token_hex(8)
    pairing = installed_pairing(data_dir)
    with ExitStack() as stack:
        keeper = stack.enter_context(closing(Keeper(data_dir, max_records, setup)))
        controller = Controller(boot, now_s, setup, limits, keeper.shelf.routes, keeper.record)
        if keeper.state.fault:
            controller.modes.fail(keeper.state.fault, keeper.state.message, now_s)
        client = None
        if pairing:
            client = stack.enter_context(closing(Client(pairing, boot, setup, make_rule(limits.rule, setup), keeper)))
        loop = Loop(controller, sensor, drive, [*panels, keeper, *([client] if client else [])], keeper, camera)
        yield Service(loop, keeper, client)
