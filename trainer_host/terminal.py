"""Progress in the terminal: a line for each episode, over one live line."""

import asyncio
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.console import Console
from rich.live import Live
from rich.text import Text

from trainer_host.store.story import Result
from trainer_host.training.success import running_means

if TYPE_CHECKING:  # `sim` and `report` need no server.
    from trainer_host.server.hub import Hub

HEADING = "episode   steps  minutes   return  mean of 5  ending"
REFRESH_S = 0.25


def episode_lines(results: Sequence[Result]) -> list[str]:
    lines, minutes = [], 0.0
    for result, recent in zip(results, running_means(results), strict=True):
        minutes += result.driven_s / 60
        mean = "" if recent is None else f"{recent:.1f}"
        ending = result.ending if result.kind == "training" else f"{result.ending} ({result.kind})"
        lines.append(f"{result.episode:7} {result.steps:7} {minutes:8.1f} {result.total:8.1f} {mean:>10}  {ending}")
    return lines


async def show_progress(hub: "Hub") -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    shown = {name: view.results[-1].episode if view.results else 0 for name, view in hub.routes.items()}
    last_state, last_route = "", ""

    def print_new_episodes() -> None:
        nonlocal last_route
        for name, view in hub.routes.items():
            for index, result in enumerate(view.results):
                if result.episode > shown.get(name, 0):
                    if name != last_route:
                        console.print(f"{HEADING}   route: {name!r}", style="bold")
                    console.print(episode_lines(view.results[: index + 1])[-1])
                    shown[name], last_route = result.episode, name

    with Live(console=console, auto_refresh=False, transient=True) as live:
        logging.basicConfig(format="%(message)s", force=True)  # Onto the standard error that Live has redirected.
        try:
            while True:
                print_new_episodes()
                status = hub.report.status if hub.report else None
                chair = f"{hub.chair}: {status.mode}, step {status.step}. {status.message} " if status else ""
                live.update(Text(" ".join(f"{chair}{hub.waiting_for}".split()), style="dim"), refresh=True)
                state = f"{hub.chair!r} is connected." if status else hub.waiting_for
                if state != last_state and not console.is_terminal:
                    console.print(last_state := state)
                await asyncio.sleep(REFRESH_S)
        finally:
            print_new_episodes()
