"""What stands in for a phone: a page's socket with no browser, and a Wi-Fi that can stall."""

import asyncio
import contextlib
import threading

import aiohttp
from yarl import URL

from tests.hardware.waiting import PATIENCE_S, wait_for


class Network:
    """An event loop on a thread, for tests that are not async."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()
        self.session = self.call(self._open())

    def call(self, awaitable):
        async def wait():
            return await awaitable

        return asyncio.run_coroutine_threadsafe(wait(), self._loop).result(PATIENCE_S)

    def spawn(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def fetch(self, url, method="GET", **options):
        async def fetch():
            async with self.session.request(method, url, **options) as response:
                return response.status, await response.read()

        return self.call(fetch())

    def close(self):
        self.call(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _open(self):
        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))

    async def _close(self):
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.session.close()


def at(link, path, **query):
    return URL(link).with_path(path).with_query({**URL(link).query, **query})


class Page:
    def __init__(self, network, link):
        self.live, self.hello, self.answers = None, None, []
        self._network = network
        self.socket = network.call(network.session.ws_connect(at(link, "/api/live")))
        network.spawn(self._listen())
        wait_for(lambda: self.live)

    @property
    def status(self):
        return self.live["status"]

    @property
    def in_control(self):
        return self.live["operator"] == self.hello["sender"]

    def ask(self, type, **details):
        self._network.call(self.socket.send_json({"type": type, **details}))

    def answer_to(self, type, **details):
        """The refusal's text, or None once it is done."""
        known = len(self.answers)
        self.ask(type, **details)
        return wait_for(lambda: self.answers[known:])[0].get("text")

    def command(self, verb, **details):
        return {"verb": verb, "sender": "x", "boot": self.status["boot"], "stamp_s": self.status["stamp_s"], **details}

    def say(self, verb, **details):
        self.ask("say", command=self.command(verb, **details))

    def start(self, chair, **details):
        chair.settle()
        wait_for(lambda: self.status and self.status["stamp_s"] == chair.status.stamp_s)
        self.say("start", **details)
        wait_for(lambda: self.status["driver"] == self.hello["sender"])

    def close(self):
        self._network.call(self.socket.close())

    async def _listen(self):
        with contextlib.suppress(ConnectionError):
            async for message in self.socket:
                message = message.json()
                if message["type"] == "hello":
                    self.hello = message
                elif message["type"] != "live":
                    self.answers.append(message)
                else:
                    before, self.live = self.live, message
                    await self.socket.send_json({"type": "seen"})
                    is_driver = self.status and self.status["driver"] == self.hello["sender"]
                    if is_driver and self.status != before["status"]:
                        await self.socket.send_json({"type": "say", "command": self.command("here")})


class WiFi:
    """A relay on the loopback. While it is stalled it keeps every byte, and afterwards delivers them all."""

    def __init__(self, network, link):
        self.stalled = False
        self._target = URL(link)
        self._server = network.call(asyncio.start_server(self._connect, "127.0.0.1", 0))
        self.link = str(self._target.with_port(self._server.sockets[0].getsockname()[1]))

    async def _connect(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection(self._target.host, self._target.port)
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                while self.stalled:
                    await asyncio.sleep(0.005)
                writer.write(data)
