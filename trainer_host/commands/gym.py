"""`chair-trainer gym`: learn a Gymnasium task."""

import json
import statistics
import tomllib
from pathlib import Path
from typing import Any

import click

from pi_app.errors import UserError
from pi_app.files import validate
from trainer_host.learning.settings import PRESETS, merge

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("env_id")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--steps", type=click.IntRange(1), default=50_000, show_default=True)
@click.option("--preset", type=click.Choice(list(PRESETS)), default="fast", show_default=True)
@click.option("--learner", default="bdpi", show_default=True)
@click.option("--set", "changes", metavar="KEY=VALUE", multiple=True, help="Change a setting, such as critics=8.")
@click.option("--save", type=FILE, help="Save the agent here at the end, for BDPI.load.")
@click.option("--onnx", type=FILE, help="Export the actor here at the end.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per episode.")
def command(
    env_id: str, changes: tuple[str, ...], save: Path | None, onnx: Path | None, as_json: bool, **options: Any
) -> None:
    """Learn ENV_ID, a Gymnasium task with discrete actions, such as CartPole-v1 or wheelchair_rl/Table-v0."""
    from trainer_host.envs.run import MEAN_OF, GymRun

    run = validate({"env": env_id, "settings": merge(*map(_table, changes)), **options}, GymRun, "options")
    agent = run.agent()
    for path in filter(None, (save, onnx)):  # A bad path should cost no training.
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        for episode, steps, total in agent.episodes(run.steps):
            if as_json:
                click.echo(json.dumps({"episode": episode, "steps": steps, "return": total}))
                continue
            latest = agent.returns[-MEAN_OF:]
            mean = f"mean of {len(latest):2} {statistics.fmean(latest):8.2f}"
            click.echo(f"episode {episode:5}  step {steps:7,}  return {total:8.2f}  {mean}")
    finally:
        if save:
            agent.save(save)
    if onnx:
        agent.export_onnx(onnx)


def _table(change: str) -> dict[str, Any]:
    key, _, value = change.partition("=")
    is_word = value[:1].isalpha() and value not in ("true", "false")
    try:
        return tomllib.loads(f"{key} = {json.dumps(value) if is_word else value}")
    except tomllib.TOMLDecodeError:
        raise UserError(
            f"`--set {change}` is not KEY=VALUE. Write it like critics=8 or actor.hidden=[64,64]."
        ) from None
