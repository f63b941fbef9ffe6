"""Running a study's runs on local processes or a Ray cluster, and keeping each result as it comes."""

import gc
import logging
import multiprocessing.connection
import os
import signal
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import msgspec

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Record
from trainer_host.study.plan import Outcome, Run, runner


class Result(Record):
    format: Literal[1]
    run: Run
    outcome: Outcome
    cpu_s: float
    error: str | None = None  # why it crashed: it counts as a failure, and is tried again next time


def stored(run: Run, folder: Path) -> Result | None:
    try:
        result = msgspec.json.decode(_path(run, folder).read_bytes(), type=Result)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return None if result.error else result


def execute(
    runs: list[Run], folder: Path, workers: int | None, cluster: str | None = None
) -> Generator[Result, None, None]:
    """Yield results as they finish, each already on disk. `cluster` is a Ray address."""
    encoded = [msgspec.json.encode(run) for run in runs]
    with _on_ray(encoded, cluster) if cluster else _on_processes(encoded, workers) as started:
        futures = dict(zip(started, runs, strict=True))
        for future in as_completed(futures):
            run = futures[future]
            if error := future.exception():
                error = getattr(error, "cause", None) or error  # Ray wraps it in a traceback.
                result = Result(1, run, Outcome([], [], None), 0.0, f"{type(error).__name__}: {error}")
            else:
                result = msgspec.json.decode(future.result(), type=Result)
            write_whole(_path(run, folder), msgspec.json.encode(result))
            yield result


@contextmanager
def _on_processes(runs: list[bytes], workers: int | None) -> Iterator[list[Future[bytes]]]:
    context = multiprocessing.get_context("spawn")  # JAX does not survive a fork.
    lifeline, held = context.Pipe(duplex=False)
    # `held` closes first, which ends the workers however this process leaves: even a kill closes it.
    with ProcessPoolExecutor(workers, context, _start_worker, (lifeline,)) as pool, held:
        yield [pool.submit(_perform, run) for run in runs]


@contextmanager
def _on_ray(runs: list[bytes], address: str) -> Iterator[list[Future[bytes]]]:
    """Each takes one of the cluster's cores. Leaving it ends those that are still running."""
    try:
        import ray
    except ImportError:
        raise UserError('Ray is not installed. In the project\'s folder, run: pip install ".[ray]"') from None
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise UserError(f"No Ray cluster answers at {address} ({error}). Check it with `ray status`.") from None
    try:
        perform = ray.remote(_perform)
        started = [perform.remote(run) for run in runs]
        yield [reference.future() for reference in started]
    finally:
        ray.shutdown()


def _path(run: Run, folder: Path) -> Path:
    return folder / "runs" / f"{run.key}.json"


def _start_worker(lifeline: multiprocessing.connection.Connection) -> None:
    def leave_with_parent() -> None:
        multiprocessing.connection.wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _perform(encoded: bytes) -> bytes:
    run = msgspec.json.decode(encoded, type=Run)
    gc.collect()  # The last run's buffers and textures are held in cycles.
    started_s = time.process_time()
    outcome = runner(run.command).perform(run.options, run.stop_early)
    return msgspec.json.encode(Result(1, run, outcome, time.process_time() - started_s))
