"""What the loop asks of its devices, real or simulated. No call here may block."""

from typing import Literal, NamedTuple, Protocol

from pi_app.records import Command, Status, Stick
from pi_app.vision.sight import Frame, Image, Sight


class Camera(Protocol):
    def newest(self) -> Frame | None:
        """The newest frame, once; None until another arrives."""
        ...


class Sensor(Protocol):
    def look(self) -> Sight | None:
        """The newest sight, once; None until another arrives."""
        ...


class DriveState(NamedTuple):
    ready: bool  # `arm` would work now
    armed: bool
    fault: Literal["drive", "stop loop"] | None = None  # while armed or arming, the loop latches it
    problem: str = ""  # why it is not ready or has a fault, and the fix


class Drive(Protocol):
    """The DAC and its relay."""

    def poll(self, now_s: float) -> DriveState:
        """Called on every tick. After `arm`, any loss of the drive that `stop` did not ask for shows as a fault."""
        ...

    def arm(self, now_s: float) -> None:
        """Called once for each start by a person. The drive never arms by itself."""
        ...

    def send(self, stick: Stick, now_s: float) -> Stick:
        """Returns what was really sent: the centre, while it is not armed."""
        ...

    def stop(self, now_s: float) -> None:
        """Ramp to the centre, open the relay and disarm."""
        ...


class Panel(Protocol):
    """An operator's interface: the buttons, the console, the link to the dashboard, or a script."""

    def commands(self) -> list[Command]:
        """What was asked since the last call, in order."""
        ...

    def show(self, status: Status, image: Image | None) -> None:
        """Called on every tick, with the picture when there is a new one."""
        ...


class Health(Protocol):
    """Of something that works beside the loop: the storage, or a camera's reader."""

    @property
    def problem(self) -> str:
        """Why it does not work just now, and the fix; or nothing."""
        ...
