"""A real trainer on the loopback, on a thread of the test."""

import asyncio
import contextlib
import queue
import threading

from trainer_host.config import LinkConfig, TrainerConfig
from trainer_host.server.running import open_hub


@contextlib.contextmanager
def running_trainer(folder, port=0):
    config = TrainerConfig(link=LinkConfig("127.0.0.1", port, str(folder / "keys")))
    started = queue.SimpleQueue()

    async def serve():
        with open_hub(folder / "run", config) as hub, contextlib.suppress(asyncio.CancelledError):
            started.put((hub, asyncio.current_task()))
            await hub.run()

    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    hub, task = started.get(timeout=120)
    try:
        yield hub
    finally:
        task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
