"""One `thesis` job against the same job in eager PyTorch, a step's cost as the buffer grows, and a second core.

Run it on an idle Linux machine, with the `bench` extra:  python benchmarks/compute.py
"""

import contextlib
import functools
import itertools
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click
import jax
import numpy as np

from trainer_host.learning.bdpi import Job
from trainer_host.learning.driver import Driver
from trainer_host.learning.interface import Episode
from trainer_host.learning.replay import Replay
from trainer_host.learning.settings import Settings, preset_settings
from trainer_host.learning.trail import Trail

PARTS = ("torch", "buffer", "cores")
JOBS_AT_ONCE = 16
STORED_STEPS = (2_000, 20_000, 200_000)
TIMED_STEPS = 50
EPISODE_STEPS = 200


class Size(NamedTuple):
    inputs: int
    hidden: int
    actions: int
    batch: int
    iterations: int

    def settings(self) -> Settings:
        network = {"hidden": [self.hidden]}
        changes = {"actor": network, "critic": network, "batch": self.batch, "iterations": self.iterations}
        return preset_settings("thesis", changes)


# From thesis §5.7.1 and §3.5.1.
SIZES = {"chair": Size(40, 512, 4, 2048, 2), "LunarLander": Size(8, 256, 4, 256, 4), "Table": Size(3, 32, 3, 256, 4)}


def random_episode(number: int, steps: int, size: Size, rng: np.random.Generator) -> Episode:
    return Episode(
        number,
        observations=rng.random((steps + 1, size.inputs), np.float32),
        advice=rng.dirichlet(np.full(size.actions, 20), steps + 1).astype(np.float32),
        masks=np.ones((steps + 1, size.actions), bool),
        actions=rng.integers(size.actions, size=steps, dtype=np.int32),
        rewards=rng.normal(size=steps).astype(np.float32),
        discounts=np.ones(steps, np.float32),
        usable=np.ones(steps, bool),
        finished=True,
    )


def median_ms(*contenders: Callable[[], object], clock: Callable[[], float], rounds: int = 9) -> list[float]:
    """They take turns, so that a change in the machine's speed falls on all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(rounds):
        for contender, taken in zip(contenders, times, strict=True):
            started = clock()
            contender()
            taken.append(1000 * (clock() - started))
    return [statistics.median(taken) for taken in times]


def against_torch(size: Size) -> dict[str, float]:
    import torch
    from torch_job import TorchJob

    torch.set_num_threads(1)
    rng, settings = np.random.default_rng(0), size.settings()
    replay = Replay(settings, (size.inputs,), size.actions)
    replay.observe(random_episode(0, 4096, size, rng))
    batch = replay.sample(rng)
    job = Job(settings, (size.inputs,), size.actions)
    a, b, actor = job.critic.init(rng), job.critic.init(rng), job.actor.init(rng)
    peer = TorchJob(settings, *(job.critic.named(np.asarray(fit.weights)) for fit in (a, b, actor)))

    peer.run(batch)
    (new_a, _), new_actor, _ = job.run((a, b), actor, batch)
    states = batch.observations
    ours_q = job.critic.outputs(new_a.weights, job.critic.features(states))
    ours_policy = jax.nn.softmax(job.actor.outputs(new_actor.weights, job.actor.features(states)))
    difference = max(
        float(np.abs(net.model(torch.from_numpy(states)).detach().numpy() - ours).max())
        for net, ours in ((peer.a, ours_q), (peer.actor, ours_policy))
    )
    ours_ms, torch_ms = median_ms(
        lambda: jax.block_until_ready(job.run((a, b), actor, batch)), lambda: peer.run(batch), clock=time.process_time
    )
    return {"ours_ms": ours_ms, "torch_ms": torch_ms, "ratio": torch_ms / ours_ms, "largest_difference": difference}


def second_core(cores: list[int]) -> dict[str, float]:
    """Wall time per job: `bdpi` on one core against `parallel-bdpi` on two, each in a process of its own."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, pin, (cores[:1],)) as one, ProcessPoolExecutor(1, spawn, pin, (cores,)) as two:
        busy: list[float] = []
        contenders = (
            lambda: one.submit(run_jobs, "bdpi").result(),
            lambda: busy.append(two.submit(run_jobs, "parallel-bdpi").result()),
        )
        one_ms, two_ms = median_ms(*contenders, clock=time.perf_counter, rounds=5)  # The median drops the start-up.
    return {
        "one_core_ms": one_ms / JOBS_AT_ONCE,
        "two_cores_ms": two_ms / JOBS_AT_ONCE,
        "ratio": one_ms / two_ms,
        "cores_obtained": statistics.median(busy),
    }


def run_jobs(learner: str) -> float:
    """Gives the mean number of cores that it had. Well under 2 for `parallel-bdpi` means that the machine was busy."""
    started_s, cpu_s = time.perf_counter(), time.process_time()
    chair_sized(learner).catch_up(JOBS_AT_ONCE)
    return (time.process_time() - cpu_s) / (time.perf_counter() - started_s)


@functools.cache
def chair_sized(learner: str) -> Driver:
    size = SIZES["chair"]
    driver = Driver(learner, size.settings(), (size.inputs,), size.actions, seed=0)
    driver.observe(random_episode(0, 4096, size, np.random.default_rng(0)))
    return driver


def as_the_buffer_grows(size: Size) -> dict[str, float]:
    """CPU time to observe one more step and run its `fast` job, by the number of steps stored."""

    def contender(stored: int) -> Callable[[], None]:
        rng = np.random.default_rng(0)
        driver = Driver("bdpi", preset_settings("fast"), (size.inputs,), size.actions, seed=0)
        numbers = itertools.count()
        while driver.steps < stored:
            driver.observe(random_episode(next(numbers), EPISODE_STEPS, size, rng))
        driver.catch_up(1)

        def run() -> None:
            whole = random_episode(next(numbers), TIMED_STEPS, size, rng)
            trail = Trail(whole.number, whole.observations[0], whole.advice[0], whole.masks[0])
            for t, (action, reward) in enumerate(zip(whole.actions, whole.rewards, strict=True), 1):
                trail.add(action, reward, False, whole.observations[t], whole.advice[t], whole.masks[t])
                driver.observe(trail.episode(t == TIMED_STEPS, None))
                driver.catch_up(1)

        return run

    times = median_ms(*map(contender, STORED_STEPS), clock=time.process_time)
    return {f"ms_at_{stored}": ms / TIMED_STEPS for stored, ms in zip(STORED_STEPS, times, strict=True)}


def pin(cores: list[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


def report(name: str, figures: dict[str, float]) -> None:
    print(f"{name:24}", *(f"{key} {value:.3g} " for key, value in figures.items()), flush=True)


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(parts: tuple[str, ...]) -> None:
    cores = sorted(os.sched_getaffinity(0))[:2]
    for part in parts or PARTS:
        pin(cores[:1])
        if part == "torch":
            for name, size in SIZES.items():
                report(f"{name} size", against_torch(size))
        elif part == "buffer":
            report("a step, by steps stored", as_the_buffer_grows(SIZES["chair"]))
        else:
            report("second core, chair size", second_core(cores))


if __name__ == "__main__":
    main()
