"""Teaches the two legs of the `ring` errand, then the errand itself, with its initiation sets and without."""

import json
import tempfile
from pathlib import Path

import click

from pi_app.files import read_toml
from trainer_host.sim.lockstep import SimRun, run_sim

LEGS = {"past": (1000, 8), "through": (800, 3)}  # steps, and demonstrations among them
STOPS, LAST = 5, 10


@click.command(help=__doc__)
@click.option("--seed", "seeds", type=int, multiple=True, default=range(101, 106))
@click.option("--steps", default=9000)
def main(seeds: tuple[int, ...], steps: int) -> None:
    remembering = read_toml(Path(__file__).with_suffix(".toml"))["task"]
    forgetful = remembering | {"options": [{"name": name, "route": name} for name in LEGS]}
    with tempfile.TemporaryDirectory() as scratch:
        for name, (taught, demos) in LEGS.items():
            list(
                run_sim(
                    SimRun(world=f"ring-{name}", sensing="geometry", steps=taught, demos=demos), Path(scratch, name)
                )
            )
        deploy = {name: str(Path(scratch, name)) for name in LEGS}
        for seed in seeds:
            for memory, task in (True, remembering), (False, forgetful):
                run = SimRun(seed=seed, task=task, world="ring", sensing="geometry", steps=steps, deploy=deploy)
                stops = [result.zones for result in run_sim(run)]
                done = stops[-LAST:].count(STOPS)
                click.echo(json.dumps({"seed": seed, "memory": memory, f"done_of_last_{LAST}": done, "stops": stops}))


if __name__ == "__main__":
    main()
