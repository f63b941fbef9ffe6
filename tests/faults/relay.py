"""A network on the loopback that can go wrong in each direction."""

import asyncio
import contextlib
import math
import time

UP, DOWN = BOTH = ("towards the trainer", "from the trainer")
HELD = math.inf


class Relay:
    def __init__(self, network):
        self.target = None  # a port
        self._network = network
        self._connections = []  # each is its two writers, by direction
        self._silenced = set()
        self.mend()
        server = network.call(asyncio.start_server(self._connect, "127.0.0.1", 0))
        self.port = server.sockets[0].getsockname()[1]

    def mend(self):
        """Whatever was held is now delivered, late."""
        self._delays_s, self._is_cut = dict.fromkeys(BOTH, 0.0), False

    def delay(self, delay_s, directions=BOTH):
        self._delays_s |= dict.fromkeys(directions, delay_s)

    def cut(self):
        self._is_cut = True
        self._each(BOTH, lambda writer: writer.transport.abort())

    def half_close(self, direction):
        self._each([direction], lambda writer: (self._silenced.add(writer), writer.write_eof()))

    def vanish(self):
        """As when one end loses power: the other hears nothing more, not even that it has closed."""
        self._each(BOTH, self._silenced.add)

    def _each(self, directions, act):
        async def each():
            for writers in self._connections:
                for direction in directions:
                    with contextlib.suppress(OSError):
                        act(writers[direction])

        self._network.call(each())

    async def _connect(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
            if self._is_cut or not self.target:
                return
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
            self._connections.append(writers := {UP: far_writer, DOWN: writer})
            try:
                await asyncio.gather(self._carry(reader, far_writer, UP), self._carry(far_reader, writer, DOWN))
            finally:
                self._connections.remove(writers)
                far_writer.close()

    async def _carry(self, reader, writer, direction):
        parts = asyncio.Queue()

        async def deliver():
            while True:
                sent_s, data = await parts.get()
                while time.monotonic() < sent_s + self._delays_s[direction]:
                    await asyncio.sleep(0.005)
                if writer not in self._silenced and not writer.is_closing():
                    writer.write(data) if data else writer.close()
                if not data:
                    return

        delivering = asyncio.create_task(deliver())
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 16):
                parts.put_nowait((time.monotonic(), data))
        parts.put_nowait((time.monotonic(), b""))
        await delivering
