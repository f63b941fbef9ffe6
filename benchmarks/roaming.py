"""Twenty simulated minutes with nobody pressing anything: how fast each learner cruises, and what floor it covers."""

import json
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

import click
from matplotlib.figure import Figure

from pi_app.records import Witness
from trainer_host.figures import draw_coverage
from trainer_host.sim.baselines import drive_alone
from trainer_host.sim.coverage import covered_m2, pace
from trainer_host.sim.lockstep import SimRun, run_sim
from trainer_host.sim.world import load_world
from trainer_host.store.run import RunStore
from trainer_host.store.story import Result

DRIVEN_S = 1200
FIXED_EPISODES = 30
LEARNERS = ("bdpi", "cma", "reward-weighted", "finite-difference")
REWARDS = ("wander", "curiosity", "discovery")


def roam(world: str, reward: str, learner: str, seed: int, sensing: str) -> tuple[list[Result], list]:
    run = SimRun(learner=learner, seed=seed, task={"reward": reward}, world=world, steps=9000, sensing=sensing)
    results = []
    with tempfile.TemporaryDirectory() as folder, closing(run_sim(run, Path(folder))) as episodes:
        for result in episodes:
            if sum(earlier.driven_s for earlier in results) + result.driven_s > DRIVEN_S:
                break
            results.append(result)
        with closing(RunStore.for_reading(Path(folder))) as store:
            return results, [seen.path_m for number, seen in store.facts(Witness) if number <= results[-1].episode]


def report(name: dict[str, str], runs: list[list[Result]], **more: list[float]) -> None:
    speeds_m_s, per_min = zip(*map(pace, runs), strict=True)
    figures = {"m_s": speeds_m_s, "interventions_per_min": per_min} | more
    medians = {key: round(statistics.median(values), 2) for key, values in figures.items()}
    each = {key: [round(value, 2) for value in values] for key, values in figures.items()}
    click.echo(json.dumps(name | medians | {"contacts": sum(r.contacts for run in runs for r in run), "each": each}))


@click.group(help=__doc__)
def main() -> None:
    pass


seeds_option = click.option("--seed", "seeds", type=int, multiple=True, default=range(101, 106))
sensing_option = click.option("--sensing", type=click.Choice(["camera", "geometry"]), default="geometry")


@main.command()
@click.option("--world", default="office-a")
@click.option("--learner", "learners", multiple=True, default=LEARNERS)
@seeds_option
@sensing_option
def cruise(world: str, learners: tuple[str, ...], seeds: tuple[int, ...], sensing: str) -> None:
    """With `wander`, over the last five minutes, beside two drivers that do not learn."""
    for driver, advice in ("forward", "none"), ("advice", "open space"):
        task = {"reward": "wander", "advice": advice}
        runs = [SimRun(seed=seed, task=task, world=world, sensing=sensing) for seed in seeds]
        report({"driver": driver}, [drive_alone(run, driver, FIXED_EPISODES) for run in runs])
    for learner in learners:
        report({"learner": learner}, [roam(world, "wander", learner, seed, sensing)[0] for seed in seeds])


@main.command()
@click.option("--world", default="rooms")
@click.option("--learner", "learners", multiple=True, default=LEARNERS[:1])
@click.option("--picture", type=click.Path(path_type=Path), default="runs/coverage.png")
@seeds_option
@sensing_option
def cover(world: str, learners: tuple[str, ...], picture: Path, seeds: tuple[int, ...], sensing: str) -> None:
    """With each reward. The picture shows the median seed of each."""
    room, figure = load_world(world), Figure((13, 3.1 * len(learners)), layout="constrained")
    for row, learner in zip(figure.subplots(len(learners), len(REWARDS), squeeze=False), learners, strict=True):
        for axes, reward in zip(row, REWARDS, strict=True):
            runs, paths = zip(*(roam(world, reward, learner, seed, sensing) for seed in seeds), strict=True)
            areas_m2 = [covered_m2(room, driven) for driven in paths]
            report({"learner": learner, "reward": reward}, list(runs), m2=areas_m2)
            median = areas_m2.index(statistics.median_low(areas_m2))
            colours = draw_coverage(axes, room, paths[median], f"{reward}, {learner}")
    figure.colorbar(colours, ax=figure.axes, label="episodes that passed", ticks=[1, 3, 10, 30], format="%d")
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    main()
