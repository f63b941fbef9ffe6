"""The demo's handle on its simulated chair's process."""

import asyncio
import sys

import msgspec

from pi_app.errors import UserError
from trainer_host.sim.demo_chair import DemoChair, Scene
from trainer_host.sim.world import World


class DemoProcess:
    def __init__(self, chair: DemoChair, world: World) -> None:
        self.world = world
        self.scene: Scene | None = None
        self._chair, self._teaching = chair, chair.teaching
        self._stdin: asyncio.StreamWriter | None = None

    @property
    def hindrance(self) -> str:
        if self._teaching or not self.scene or self.scene.teaching:
            return "The simulated operator is teaching. Switch it off first."
        return "The chair is being put back at the start." if self.scene.returning else ""

    def set_teaching(self, on: bool) -> None:
        if on != self._teaching and self._stdin and not self._stdin.is_closing():
            self._teaching = on
            self._stdin.write(msgspec.json.encode(on) + b"\n")

    async def run(self) -> None:
        """Until it is cancelled."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "trainer_host.sim.demo_chair", msgspec.json.encode(self._chair).decode()),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
        assert process.stdout
        self._stdin = process.stdin
        try:
            async for line in process.stdout:
                self.scene = msgspec.json.decode(line, type=Scene)
            raise UserError("The simulated chair's process ended early. Its own message is above.")
        finally:
            await process.communicate(b"")
