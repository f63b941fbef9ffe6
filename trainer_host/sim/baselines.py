"""Simulated episodes with no learner: fixed drivers to compare with, and a deployed route on its own."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np

from pi_app.control.controller import Limits
from pi_app.control.pilot import Choice, Decision, decide
from pi_app.control.routes import Route
from pi_app.records import DEFAULT_ROUTE, EpisodeKind, Setup
from trainer_host.presets import find_preset, make_plan
from trainer_host.sim.lockstep import SimRun, deployed_route
from trainer_host.sim.operator import Manner
from trainer_host.sim.rig import Rig
from trainer_host.sim.simulation import Simulation
from trainer_host.sim.trials import FORWARD
from trainer_host.sim.world import load_world
from trainer_host.store.story import Result, Story

UNTAUGHT_EPISODE = 1_000_000  # Starts and batteries are drawn by the episode's number, and no run gets this far.


def drive_alone(run: SimRun, driver: Literal["advice", "forward", "expert"], episodes: int) -> list[Result]:
    """`advice` is the hand-written obstacle avoider: it always takes the action that it likes best."""
    route = Route(make_plan(run.request, "baseline").task)
    kind: EpisodeKind = "demonstration" if driver == "expert" else "training"

    def choose(decision: Decision) -> Choice:
        return Choice(FORWARD) if driver == "forward" else decide(decision._replace(explores=False), rng)

    rng = np.random.default_rng(run.seed)
    return _drive(run, route, kind, choose, episodes)


def drive_deployed(run: SimRun, folder: Path, episodes: int) -> list[Result]:
    """The best actor of the run in `folder`, with nobody pressing anything."""
    route, rng = deployed_route(DEFAULT_ROUTE, folder), np.random.default_rng(run.seed)
    return _drive(run, route, "deployed", lambda decision: decide(decision, rng), episodes)


def _drive(
    run: SimRun, route: Route, kind: EpisodeKind, choose: Callable[[Decision], Choice], episodes: int
) -> list[Result]:
    rig = Rig(load_world(run.world), run.sensing, run.seed, Setup(camera=run.camera, motion=run.motion))
    simulation = Simulation(
        rig, route.task, Limits(find_preset(run.preset).rule), Manner(kind=kind), run.seed, UNTAUGHT_EPISODE
    )
    simulation.routes.put(route)
    stories: defaultdict[int, Story] = defaultdict(lambda: Story(len(stories) + 1))
    while sum(story.closed for story in stories.values()) < episodes:
        if decision := simulation.run():
            simulation.act(choose(decision))
        for entry in simulation.entries:
            stories[entry.episode].add(entry.seq, entry.fact)
        simulation.entries.clear()
    return [story.result() for story in stories.values() if story.closed]
