"""Opening and running the trainer, for `serve` and `demo` alike."""

import asyncio
import gc
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from trainer_host.config import TrainerConfig
from trainer_host.server.gate import Gate
from trainer_host.server.hub import Hub
from trainer_host.server.keys import Keyring
from trainer_host.store.folder import locked
from trainer_host.store.workspace import Workspace


@contextmanager
def open_hub(folder: Path, config: TrainerConfig) -> Iterator[Hub]:
    with (
        locked(folder),
        closing(Workspace(folder, config.request)) as workspace,
        closing(Gate(Keyring(config.link.keys_dir), config.link.address, config.link.port)) as gate,
    ):
        for name, request in config.routes.items():
            workspace.settle_route(name, request)
        yield Hub(workspace, gate)


def run_until_first_ends(*works: Callable[[], Awaitable[None]]) -> None:
    """Or until Ctrl-C or SIGTERM. The others are cancelled, and given time to save."""

    async def run() -> None:
        tasks = [asyncio.ensure_future(work()) for work in works]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        done.pop().result()

    gc.freeze()  # A full collection of everything imported would hold up a stop.
    sys.setswitchinterval(0.0005)  # Otherwise the store's thread can hold up each send to a viewer for 5 ms.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if sys.platform != "win32":
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start with it ignored.
    with suppress(KeyboardInterrupt):
        asyncio.run(run())
