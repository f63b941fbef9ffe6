"""`chair-trainer gym`: learn a Gymnasium task."""

import json
import statistics
import sys
import tomllib
from pathlib import Path
from typing import Any

import click

from pi_app.errors import UserError
from pi_app.files import validate
from trainer_host.commands.options import learner_option, start_from_option
from trainer_host.learning.settings import PRESETS, merge

FILE = click.Path(dir_okay=False, path_type=Path)
DEFAULT_STEPS = 50_000


@click.command()
@click.argument("env_id")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--steps", type=click.IntRange(1), help="The run's total.  [default: 50,000, unless --episodes]")
@click.option("--episodes", type=click.IntRange(1), help="Stop after this many, or at --steps if that comes first.")
@click.option("--preset", type=click.Choice(list(PRESETS)), default="fast", show_default=True)
@learner_option
@start_from_option
@click.option("--set", "settings", metavar="KEY=VALUE", multiple=True, help="Change a setting, such as critics=8.")
@click.option("--env-option", "env_options", metavar="KEY=VALUE", multiple=True, help="Passed to the task.")
@click.option("--options", type=click.IntRange(0, 64), help="How many options.  [default: the task's own, if any]")
@click.option("--no-oois", is_flag=True, help="Let any option follow any other.")
@click.option("--random-oois", is_flag=True, help="Draw at random which options may follow which.")
@click.option(
    "--run", "folder", type=click.Path(file_okay=False, path_type=Path), help="Keep the run here, or resume it."
)
@click.option("--save", type=FILE, help="Save the agent here at the end, for BDPI.load.")
@click.option("--onnx", type=FILE, help="Export the actor here at the end.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object per episode.")
def command(
    env_id: str, folder: Path | None, save: Path | None, onnx: Path | None, as_json: bool, **given: Any
) -> None:
    """Learn ENV_ID, a Gymnasium task with discrete actions, such as CartPole-v1 or wheelchair_rl/Table-v0."""
    from trainer_host.envs.kept import kept_episodes, open_kept
    from trainer_host.envs.run import MEAN_OF, GymRun

    oois = [name for name, flag in (("none", "no_oois"), ("random", "random_oois")) if given.pop(flag)]
    if oois[1:]:
        raise UserError("--no-oois and --random-oois contradict each other. Give one.")
    for key, flag in ("settings", "--set"), ("env_options", "--env-option"):
        given[key] = merge(*(_table(flag, change) for change in given[key]))
    given["steps"] = given["steps"] or (sys.maxsize if given["episodes"] else DEFAULT_STEPS)
    chosen = {name: value for name, value in given.items() if value is not None}
    run = validate({"env": env_id, "oois": oois[0] if oois else "designed", **chosen}, GymRun, "options")
    for path in filter(None, (save, onnx)):  # A bad path should cost no training.
        path.parent.mkdir(parents=True, exist_ok=True)
    with open_kept(run, folder) as agent:
        try:
            for episode, steps, total in kept_episodes(agent, run, folder):
                if as_json:
                    click.echo(json.dumps({"episode": episode, "steps": steps, "return": total}))
                    continue
                latest = agent.returns[max(0, episode - MEAN_OF) : episode]
                mean = f"mean of {len(latest):2} {statistics.fmean(latest):8.2f}"
                click.echo(f"episode {episode:5}  step {steps:7,}  return {total:8.2f}  {mean}")
        finally:
            if save:
                agent.save(save)
        if onnx:
            agent.export_onnx(onnx)


def _table(flag: str, change: str) -> dict[str, Any]:
    key, _, value = change.partition("=")
    is_word = value[:1].isalpha() and value not in ("true", "false")
    try:
        return tomllib.loads(f"{key} = {json.dumps(value) if is_word else value}")
    except tomllib.TOMLDecodeError:
        raise UserError(
            f"`{flag} {change}` is not KEY=VALUE. Write it like critics=8 or actor.hidden=[64,64]."
        ) from None
