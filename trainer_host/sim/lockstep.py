"""The chair and the trainer in one process, taking turns. One seed gives one result."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np
from msgspec import Meta

from pi_app.control.actor import OnnxActor, digest_of
from pi_app.control.controller import Limits
from pi_app.control.instincts import Instinct
from pi_app.control.pilot import decide
from pi_app.control.routes import Route
from pi_app.errors import UserError
from pi_app.records import CameraCalibration, Count, Fraction, MotionCalibration, Name, Setup, Step, Task
from trainer_host.learning.interface import scenario_of
from trainer_host.presets import Request, find_preset, make_plan
from trainer_host.sim.operator import Manner
from trainer_host.sim.rig import Rig, Sensing
from trainer_host.sim.simulation import Simulation
from trainer_host.sim.world import load_world
from trainer_host.store.folder import locked, settle_plan, settle_scene
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result
from trainer_host.tensorboard import write_events
from trainer_host.training.arrival import deployable
from trainer_host.training.trainer import EXCHANGE_STEPS, RouteTrainer

CHAIR = "simulated"
CHECKPOINT_STEPS = 2000


class SimRun(Request):
    world: str = "office-a"  # a file, or the name of a world that comes with the simulator
    steps: Annotated[int, Meta(ge=1, le=10_000_000)] = 3000
    sensing: Sensing = "camera"
    demos: Count = 0
    missed_presses: Fraction = 0.0
    wrong_presses: Fraction = 0.0
    camera: CameraCalibration = CameraCalibration()
    motion: MotionCalibration = MotionCalibration()
    truth: Setup | None = None  # the chair as it really is, if it is not as calibrated
    deploy: dict[Name, str] = {}  # for an errand: the run folder in which each of its routes was taught


def deployed_route(name: str, folder: Path) -> Route:
    """The best actor of a simulated run, as the chair would hold it once deployed."""
    with closing(RunStore.for_reading(folder)) as store:
        if not store.best_path.exists():
            raise UserError(f"{folder} has no actor yet. Teach it for more steps.")
        model = deployable(store, store.best_path.read_bytes())
    actor = OnnxActor(model, digest_of(model))
    return Route(msgspec.structs.replace(actor.card.task, route=name), actor, deployed=True)


def deployed_legs(run: SimRun, task: Task) -> list[Route]:
    if odd := sorted({option.route for option in task.options} ^ run.deploy.keys()):
        if odd[0] in run.deploy:
            raise UserError(f"No option of the task names the route {odd[0]!r}. Add one, or leave `--deploy` out.")
        raise UserError(f"The errand needs the route {odd[0]!r}. Give its run with `--deploy {odd[0]}=DIR`.")
    return [deployed_route(name, Path(folder)) for name, folder in run.deploy.items()]


def run_sim(run: SimRun, folder: Path | None = None, source: str = "sim") -> Iterator[Result]:
    """Yields each episode once it is stored. With no `folder`, nothing is kept."""
    cv2.setNumThreads(1)
    world = load_world(run.world)
    plan = make_plan(run.request, source)
    rig = Rig(world, run.sensing, run.seed, Setup(camera=run.camera, motion=run.motion), run.truth)
    legs = deployed_legs(run, plan.task)
    if run.demos and not plan.task.needs_arrival:
        raise UserError("The expert can only show a single route to a goal. Leave `--demos` out.")
    with ExitStack() as stack:
        is_kept = folder is not None
        folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(locked(folder))
        store = stack.enter_context(closing(RunStore.for_writing(folder)))
        store.outlive_kills_only()
        settle_scene(store, {"world": world, "sensing": run.sensing})
        plan = settle_plan(store, plan)
        trainer = RouteTrainer(store, plan, rig.setup)
        follows_on = scenario_of(trainer.driver.actor()) is None
        manner = Manner(run.demos, run.missed_presses, run.wrong_presses, follows_on=follows_on)
        limits = Limits(find_preset(run.preset).rule)
        simulation = Simulation(rig, plan.task, limits, manner, run.seed, store.episode_count())
        for leg in legs:
            simulation.routes.put(leg)
        if unfit := simulation.routes.unfit_leg(plan.task):
            raise UserError(unfit)
        if plan.task.reward == "discovery":  # A real chair keeps its clusters. This one works them out again.
            instinct = Instinct("discovery", rig.setup, simulation.routes.clusters[plan.task.route])
            for _, step in store.facts(Step):
                instinct.earn(step)
        yield from _teach(simulation, trainer, run, is_kept)


def _teach(simulation: Simulation, trainer: RouteTrainer, run: SimRun, is_kept: bool) -> Iterator[Result]:
    store = trainer.store
    steps = saved_steps = store.step_count()
    reported = store.episode_count()
    rng = np.random.default_rng([run.seed, steps, 1 << 34])

    def exchange() -> bytes | None:
        store.append(CHAIR, simulation.entries)
        simulation.entries.clear()
        while trainer.absorb():
            trainer.driver.catch_up()
        trainer.driver.catch_up()
        simulation.operator.stage(scenario_of(trainer.driver.actor()))
        if model := trainer.actor_model():
            simulation.routes.put(simulation.routes.chosen._replace(actor=OnnxActor(model, digest_of(model))))
        return model

    model = exchange()
    while steps < run.steps or (
        simulation.controller.episodes.latest and not simulation.controller.episodes.latest.closed
    ):
        known = len(simulation.entries)
        decision = simulation.run()
        steps += sum(isinstance(entry.fact, Step) for entry in simulation.entries[known:])
        if decision and steps >= run.steps:
            simulation.loop.act(
                simulation.rig.now_s, None
            )  # The operator sees the end of one that has just followed on.
            simulation.loop.shut_down(simulation.rig.now_s)
        elif decision:
            simulation.act(decide(decision, rng))
            if steps % EXCHANGE_STEPS:
                continue
        model = exchange()
        if trainer.episode_ended:
            trainer.keep_actors(model if is_kept else None)
            results = store.results()
            if is_kept:
                write_events(store.folder, results)
            for result in results:
                if result.episode > reported:
                    reported = result.episode
                    yield result
        if is_kept and steps - saved_steps >= max(CHECKPOINT_STEPS, steps // 10):
            trainer.checkpoint()
            saved_steps = steps
    if is_kept:
        trainer.keep_actors(model)
        trainer.checkpoint()
