"""One source, many pages. Each page gets the newest item when it is ready for one, so a slow page slows no other."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress


class Feed:
    def __init__(self) -> None:
        self.newest: bytes | None = None
        self._news = asyncio.Event()

    def publish(self, item: bytes) -> None:
        news, self._news, self.newest = self._news, asyncio.Event(), item
        news.set()

    async def after(self, seen: bytes | None) -> bytes:
        while self.newest is None or self.newest is seen:
            await self._news.wait()
        return self.newest


class Follower:
    """At most `window` items are on their way to a page, so old ones never pile up in the network."""

    def __init__(self, feed: Feed, send: Callable[[bytes], Awaitable[None]], window: int, pause_s: float = 0) -> None:
        self.pause_s = pause_s
        self._room = asyncio.BoundedSemaphore(window)
        self._task = asyncio.create_task(self._follow(feed, send))

    def acknowledge(self) -> None:
        with suppress(ValueError):  # for something that was never sent
            self._room.release()

    def close(self) -> None:
        self._task.cancel()

    async def _follow(self, feed: Feed, send: Callable[[bytes], Awaitable[None]]) -> None:
        item = None
        with suppress(ConnectionError):
            while True:
                await self._room.acquire()
                item = await feed.after(item)
                await send(item)
                if self.pause_s:
                    await asyncio.sleep(self.pause_s)
