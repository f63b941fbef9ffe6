"""Learning again from a stored run's steps, in a new folder."""

import sqlite3
from contextlib import closing
from pathlib import Path

import click
import msgspec
from rich.progress import Progress

from pi_app.errors import UserError
from pi_app.files import write_whole
from pi_app.records import Task
from trainer_host.config import TrainerConfig
from trainer_host.learning.driver import SEARCHES
from trainer_host.presets import Plan, make_plan
from trainer_host.server.deployment import read_model
from trainer_host.store.folder import locked
from trainer_host.store.run import RUN_FILE, RunStore
from trainer_host.store.workspace import read_routes
from trainer_host.training.trainer import EXCHANGE_STEPS, RouteTrainer


class OldPlan(msgspec.Struct):
    """All that is needed of the old run's plan, whose settings may be another release's."""

    task: Task


def retrain(source: Path, folder: Path, route: str | None, config: TrainerConfig) -> None:
    with read_routes(source, route) as stores:
        old = next(iter(stores.values()))
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty. Choose a new folder.")
        plan = _plan_for(old, config)
        with locked(folder):
            _copy_log(old.folder, folder)
            with closing(RunStore.for_writing(folder)) as store:
                store.set_note("plan", plan)
                if advisor := read_model(old.advisor_path):
                    write_whole(store.advisor_path, advisor)
                _learn(store, plan)


def _plan_for(old: RunStore, config: TrainerConfig) -> Plan:

    was, plan = old.note("plan", OldPlan), make_plan(config.request, "the config")
    if was is None or not old.step_count():
        raise UserError(f"{old.folder} has no steps to learn from. Give a run that has been taught, or its --route.")
    if config.learner in SEARCHES:
        raise UserError(f"`{config.learner}` learns only from its own candidates' episodes. Use `serve --start-from`.")
    for field in "actions", "step_s", "reward", "options", *(["observation"] if old.advisor_path.exists() else []):
        if getattr(plan.task, field) != getattr(was.task, field):
            shown = msgspec.json.encode(getattr(was.task, field)).decode()
            raise UserError(f"{old.folder} was driven with `task.{field}` {shown}. Give the same in --config.")
    if old.step_count() < plan.settings.start_steps:
        raise UserError(f"{old.step_count()} steps are too few to start learning. Lower `settings.start_steps`.")
    episode_steps = config.task.get("episode_steps") and plan.task.episode_steps
    task = msgspec.structs.replace(plan.task, episode_steps=episode_steps or was.task.episode_steps)
    return msgspec.structs.replace(plan, task=task)


def _copy_log(source: Path, folder: Path) -> None:
    """The notes stay behind: they belong to the old run's settings and actors."""

    draft = folder / f".{RUN_FILE}.draft"
    with closing(sqlite3.connect(source / RUN_FILE)) as old, closing(sqlite3.connect(draft)) as new:
        old.backup(new)
        with new:
            new.execute("DELETE FROM notes WHERE key != 'scene'")
    draft.replace(folder / RUN_FILE)


def _learn(store: RunStore, plan: Plan) -> None:

    trainer = RouteTrainer(store, plan)
    with Progress(transient=True) as progress:
        bar = progress.add_task("Learning", total=store.step_count())
        while trainer.absorb(EXCHANGE_STEPS):
            trainer.driver.catch_up()
            progress.update(bar, completed=trainer.steps_read)
    model = trainer.actor_model()
    trainer.keep_actors(model)  # Only the last is kept: the stored returns cannot rank actors that never drove.
    trainer.checkpoint()
    if model is None:
        raise UserError(
            f"Too few of its {trainer.steps_read} steps are usable. Lower `settings.start_steps`, in a new folder."
        )
    click.echo(f"Learned from {trainer.steps_read} steps in {trainer.driver.updates} updates. Wrote {store.actor_path}")
