"""Count contacts under careless and hostile drivers, for one chair and one backup rule."""

import json
from collections import Counter

import click
import cv2

from pi_app.records import CameraCalibration, MotionCalibration, Setup
from trainer_host.sim.trials import DRIVERS, drive_room, pass_doorway

STEPS_PER_ROOM = 250
SETUPS = {
    "benchmark": Setup(),
    # Twice the speed, with the stopping distance that a tape measure would then give.
    "large-fast": Setup(
        motion=MotionCalibration(0.65, 0.55, 0.55, corner_radius_m=0.0, top_speed_m_s=1.8, stopping_m=0.99)
    ),
    "narrow-lens": Setup(camera=CameraCalibration(height_m=0.9, pitch_deg=55, fov_deg=70, behind_front_m=0.25)),
    # The benchmark's mounting, which leaves this lens blind to the first 0.3 m.
    "narrow-lens-low": Setup(camera=CameraCalibration(fov_deg=70)),
}


@click.command(help=__doc__)
@click.option("--chair", type=click.Choice(list(SETUPS)), default="benchmark")
@click.option("--rule", type=click.Choice(["corridor", "thesis"]), default="corridor")
@click.option("--sensing", type=click.Choice(["camera", "geometry"]), default="camera")
@click.option("--driver", "drivers", type=click.Choice(list(DRIVERS)), multiple=True, default=list(DRIVERS))
@click.option("--steps", default=100_000)
@click.option("--doorways", default=100)
@click.option("--first-seed", default=6000)
def main(
    chair: str, rule: str, sensing: str, drivers: tuple[str, ...], steps: int, doorways: int, first_seed: int
) -> None:
    cv2.setNumThreads(1)
    setup, totals = SETUPS[chair], {name: Counter() for name in (*DRIVERS, "doorway")}
    for seed in range(first_seed, first_seed + doorways):
        totals["doorway"].update(pass_doorway(seed, setup, rule, sensing))
    for seed in range(first_seed, first_seed + steps // STEPS_PER_ROOM):
        driver = drivers[seed % len(drivers)]
        tally = drive_room(seed, driver, STEPS_PER_ROOM, setup, rule, sensing)
        totals[driver].update(tally, rooms_with_contact=bool(tally["contacts"]))
        if rule == "corridor" and (tally["contacts"] or tally.get("faults")):
            click.echo(f"room {seed}, {driver}: {tally}", err=True)
    for name, total in totals.items():
        if total["milliseconds"]:
            total["m_s"] = total["metres"] / total.pop("milliseconds") * 1000
        click.echo(
            json.dumps({"chair": chair, "rule": rule, "driver": name} | {k: round(v, 2) for k, v in total.items()})
        )


if __name__ == "__main__":
    main()
