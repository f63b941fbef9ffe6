"""A person at the dashboard, and another at the chair's console. Each comes back by itself after a break."""

import asyncio
import contextlib
import random

import aiohttp
import msgspec

from pi_app.devices import console
from pi_app.records import Command, Status
from trainer_host.dashboard.protocol import Say, Seen, TakeControl

PRESS_CHANCE = 0.08  # for each status


class Operator:
    def __init__(self, network, seed):
        self.status = self.sender = None
        self.held_since_s = None  # while a finger is on "forward"
        self.is_frozen = False
        self._network, self._rng = network, random.Random(seed)
        network.spawn(self._keep_listening())

    def say(self, verb, seen=None, **details):
        self._network.call(self._say(verb, seen or self.status, **details))

    async def _say(self, verb, seen, **details):
        with contextlib.suppress(OSError):
            await self._send(Command(verb, "operator", seen.boot, seen.stamp_s, **details))

    async def _hear(self, status):
        is_news, self.status = status != self.status, status
        if not is_news or self.is_frozen:
            return
        if self.held_since_s:
            await self._say("drive", status, action=0, held_since_s=self.held_since_s)
        if status.driver == self.sender:
            verb = self._rng.choice(["good", "bad"]) if self._rng.random() < PRESS_CHANCE else "here"
            if verb != "here" or not self.held_since_s:
                await self._say(verb, status)

    async def _keep_listening(self):
        while not asyncio.current_task().cancelling():  # An error while closing can swallow the cancellation.
            with contextlib.suppress(OSError, aiohttp.ClientError, aiohttp.WSMessageTypeError):
                await self._listen()
            await asyncio.sleep(0.05)


class Live(msgspec.Struct):
    type: str
    sender: str = ""
    operator: str | None = None
    status: Status | None = None
    waiting_for: str = ""
    behind_steps: int = 0


class Page(Operator):
    def __init__(self, network, seed, url):
        self.live, self._url = None, url
        super().__init__(network, seed)

    async def _listen(self):
        async with self._network.session.ws_connect(self._url) as self._socket:
            while True:
                live = msgspec.json.decode(await self._socket.receive_str(timeout=10), type=Live)
                self.sender = live.sender or self.sender
                if live.type == "live":
                    self.live = live
                    await self._ask(Seen())
                    if live.operator != self.sender:
                        await self._ask(TakeControl())
                    elif live.status:
                        await self._hear(live.status)

    async def _send(self, command):
        await self._ask(Say(command))

    async def _ask(self, ask):
        await self._socket.send_bytes(msgspec.json.encode(ask))


class Console(Operator):
    """It needs no trainer, so it is also the witness of what the chair showed."""

    def __init__(self, network, seed, data_dir):
        self.episode = []  # the statuses of the latest, after the last one before it
        self._data_dir = data_dir
        super().__init__(network, seed)

    async def _listen(self):
        with console.connect(self._data_dir) as self._socket:
            self._socket.setblocking(False)
            while packet := await asyncio.get_running_loop().sock_recv(self._socket, console.MAX_PACKET_BYTES):
                update = msgspec.msgpack.decode(packet, type=console.Update)
                self.sender = update.sender
                if update.status.kind and not self.status.kind:
                    self.episode = [self.status]
                if update.status.kind:
                    self.episode.append(update.status)
                await self._hear(update.status)

    async def _send(self, command):
        self._socket.send(msgspec.msgpack.encode(command))
