"""Fixed drivers that do not learn; and, with --deployed, how often a taught route stops by itself in the last zone."""

import statistics
import tempfile
from pathlib import Path

import click

from trainer_host.sim.baselines import drive_alone, drive_deployed
from trainer_host.sim.lockstep import SimRun, run_sim
from trainer_host.sim.score import judge
from trainer_host.sim.world import BENCHMARK_WORLDS


@click.command(help=__doc__)
@click.option("--deployed", is_flag=True)
@click.option("--sensing", type=click.Choice(["camera", "geometry"]), default="geometry")
@click.option("--episodes", default=10)
@click.option("--seed", default=31)
@click.option("--world", "worlds", multiple=True, default=BENCHMARK_WORLDS)
def main(deployed: bool, sensing: str, episodes: int, seed: int, worlds: tuple[str, ...]) -> None:
    for world in worlds:
        run = SimRun(world=world, sensing=sensing, seed=seed, steps=1500)
        if deployed:
            with tempfile.TemporaryDirectory() as folder:
                learned_at = judge(list(run_sim(run, Path(folder)))).learned_at
                ends = [(result.ending, result.zones) for result in drive_deployed(run, Path(folder), episodes)]
            misses = [end for end in ends if end != ("arrived", 5)]
            click.echo(
                f"{world}: learned at {learned_at}; arrived in {episodes - len(misses)} of {episodes} {misses or ''}"
            )
            continue
        for driver in "expert", "advice", "forward":
            results = drive_alone(run, driver, episodes)
            mean, length = (
                statistics.fmean(getattr(result, name) for result in results) for name in ("total", "length")
            )
            click.echo(
                f"{world}, {driver}: {mean:.1f} in {length:.0f} steps, {sum(r.zones == 5 for r in results)} goals"
            )


if __name__ == "__main__":
    main()
