"""Parallel BDPI (thesis §5.6.1) without its races, for jobs large enough to be worth a second core."""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import jax

from trainer_host.learning.bdpi import BDPILearner, Critic
from trainer_host.learning.replay import Batch
from trainer_host.learning.settings import Settings

CRITIC_THREADS = 3  # The actor is about a third of a job and takes its turns in order, so more would only wait for it.


class ParallelBDPILearner(BDPILearner):
    """No critic reads the actor or another critic, so they can train at once and still give BDPI's result."""

    def __init__(self, settings: Settings, observation_shape: tuple[int, ...], actions: int, seed: int) -> None:
        # Every job runs on XLA's own threads, whose number is fixed when JAX first computes.
        usual = os.environ["PJRT_NPROC"]
        os.environ["PJRT_NPROC"] = str(min(CRITIC_THREADS, os.cpu_count() or 1))
        jax.devices()
        os.environ["PJRT_NPROC"] = usual
        super().__init__(settings, observation_shape, actions, seed)

    def update(self, count: int) -> None:
        begun: deque[tuple[int, Batch, Future[tuple[Critic, jax.Array]]]] = deque()

        def finish_oldest() -> None:
            index, batch, trained = begun.popleft()
            self._keep(index, *self._job.finish(*trained.result(), self._actor, batch))

        with ThreadPoolExecutor(CRITIC_THREADS) as pool:
            for index, batch in self._draws(count):
                while len(begun) > CRITIC_THREADS or any(index == busy for busy, *_ in begun):
                    finish_oldest()
                begun.append((index, batch, pool.submit(self._job.begin, self._critics[index], batch)))
            while begun:
                finish_oldest()
