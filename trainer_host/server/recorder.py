"""Keeps the camera's frames while the chair moves: a folder of JPEG files for each drive, which `chair see` reads."""

import asyncio
import logging
import shutil
from itertools import count
from pathlib import Path

from pi_app.link.messages import Report, Video
from trainer_host.server.hub import Hub

KEEP_FREE_BYTES = 1 << 30
log = logging.getLogger(__name__)


async def record_frames(hub: Hub) -> None:
    frames: asyncio.Queue[tuple[Path, bytes]] = asyncio.Queue(100)
    folders = (path for n in count(1) if not (path := hub.workspace.folder / "frames" / f"{n:04}").exists())
    folder, numbers, last_problem = Path(), count(), ""

    def keep(video: Video) -> None:
        if not frames.full():
            frames.put_nowait((folder / f"{next(numbers):06}.jpg", video.jpeg))

    def follow(report: Report) -> None:
        nonlocal folder, numbers
        is_moving = report.status.mode in ("auto", "manual")
        if is_moving and keep not in hub.on_video:
            folder, numbers = next(folders), count()
            hub.on_video.append(keep)
        elif not is_moving and keep in hub.on_video:
            hub.on_video.remove(keep)

    hub.on_report.append(follow)
    while True:
        problem = await asyncio.to_thread(_write, *await frames.get())
        if problem and problem != last_problem:
            log.warning("Frames are not being recorded: %s. Make room in %s.", problem, hub.workspace.folder)
        last_problem = problem


def _write(path: Path, jpeg: bytes) -> str:
    """Frames must never take the room that the steps need."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < KEEP_FREE_BYTES:
            return "less than 1 GB is free"
        path.write_bytes(jpeg)
    except OSError as error:
        return error.strerror or str(error)
    return ""
