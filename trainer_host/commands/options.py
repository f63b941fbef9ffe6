"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


def _load(_context: click.Context, _option: click.Parameter, path: Path | None) -> object:
    from trainer_host.config import load_config  # `--help` has no need of it.

    return load_config(path)


learner_option = click.option(
    "--learner",
    metavar="NAME",
    help="bdpi, parallel-bdpi, cma, reward-weighted, finite-difference or gp-model.  [default: bdpi]",
)
start_from_option = click.option("--start-from", metavar="FILE", help="An ONNX actor for a search to begin at.")
config_option = click.option(
    "--config", type=click.Path(path_type=Path), metavar="FILE", callback=_load, help="The trainer's settings, as TOML."
)


def request_options(command: Callable[..., None]) -> Callable[..., None]:
    """--config, and the options that change what it asks of the default route. The command gets them as `config`."""

    @learner_option
    @click.option(
        "--reward",
        type=click.Choice(["operator", "wander", "curiosity", "discovery"]),
        help="Any but the first is worked out on the chair.  [default: operator]",
    )
    @start_from_option
    @config_option
    @functools.wraps(command)
    def with_config(learner: str | None, reward: str | None, start_from: str | None, config: Any, **rest: Any) -> None:
        from msgspec.structs import replace

        task = config.task | ({"reward": reward} if reward else {})
        learner, start_from = (
            learner or config.learner,
            str(Path(start_from).resolve()) if start_from else config.start_from,
        )
        command(config=replace(config, learner=learner, task=task, start_from=start_from), **rest)

    return with_config


def site_options(command: Callable[..., None]) -> Callable[..., Any]:
    address = click.option("--address", metavar="IP", help="The dashboard's. 0.0.0.0 lets phones in, over TLS.")
    port = click.option(
        "--port", type=click.IntRange(0, 65535), metavar="N", help="The dashboard's. 0 is any free one."
    )
    record = click.option("--record", is_flag=True, help="Keep the camera's frames while the chair moves.")
    return address(port(record(command)))
