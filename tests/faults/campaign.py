"""`make faults`: a seeded campaign of faults on the real programs. The seed fixes the faults and their order."""

import json
import os
import random
import signal
import statistics
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

import click
import cv2

from tests.faults.kinds import KINDS
from tests.faults.lane import Lane
from tests.faults.programs import FAKETIME, can_mount
from tests.faults.trial import HAND, Trial
from tests.hardware import waiting


def deal(kinds, count, lanes, seed):
    """Only the first lane runs under libfaketime, so that the others run the programs untouched."""
    rng = random.Random(seed)
    deck = [kind for turn in range(max(kind.weight for kind in kinds)) for kind in kinds if kind.weight > turn]
    drawn = sorted(islice(cycle(deck), count), key=lambda kind: (kind.needs != "clocks", rng.random()))
    hands = [[] for _ in range(lanes)]
    for kind in drawn:
        (hands[0] if kind.needs == "clocks" else min(hands, key=len)).append((kind.name, rng.getrandbits(32)))
    return [rng.sample(hand, len(hand)) for hand in hands]


def run_lane(hand, mounts, out):
    """After a failure the rest of the hand gets a fresh lane."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it ends its programs, and unmounts.
    cv2.setNumThreads(1)
    sys.setswitchinterval(0.0005)
    waiting.PATIENCE_S = 30
    outcomes, clocks = [], any(KINDS[name].needs == "clocks" for name, _ in hand)
    while len(outcomes) < len(hand):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="faults-")))
            try:
                lane = Lane(folder, stack, hand[0][1], mounts, clocks)
            except Exception:
                traceback.print_exc()  # The other lanes have minutes to go.
                raise
            for name, seed in hand[len(outcomes) :]:
                trial, logged, began_s = Trial(lane, KINDS[name], seed, timed=True), len(lane.log), time.monotonic()
                try:
                    trial.run()
                except Exception:
                    story = [traceback.format_exc(), str(lane.console.status), *lane.log[logged:][-40:]]
                    trial.outcome = trial.outcome._replace(failure="\n".join(story))
                    print(f"FAILED: {name}, driven from {trial.driver}\n{trial.outcome.failure}", flush=True)
                outcomes.append(trial.outcome)
                with out.open("a") as file:
                    line = trial.outcome._asdict() | {"seed": seed, "took_s": time.monotonic() - began_s}
                    print(json.dumps(line), file=file)
                if trial.outcome.failure:
                    break
    return outcomes


def summarise(lanes):
    outcomes, rows = [outcome for lane in lanes for outcome in lane], defaultdict(list)
    for outcome in outcomes:
        lost = "" if KINDS[outcome.kind].stops == "always" else ", by hand" if outcome.driver == HAND else ", in auto"
        rows[outcome.group + (lost if outcome.limit_s else ", no stop due")].append(outcome)
    print(f"{'':24} faults failed   brakes: median  worst  limit   safe: worst   needless stops")
    for name, row in sorted(rows.items()):
        times, needless = "", sum(outcome.stopped_needlessly for outcome in row)
        if row[0].limit_s:
            brakes_ms, safe_ms = [1000 * o.brakes_s for o in row], [1000 * o.safe_s for o in row]
            times = f"{statistics.median(brakes_ms):16.0f}{max(brakes_ms):7.0f}{1000 * row[0].limit_s:7.0f}"
            times += f"{max(safe_ms):14.0f}"
        print(f"{name:24} {len(row):6} {sum(bool(outcome.failure) for outcome in row):6} {times:44}{needless:17}")
    print(
        f"{len(outcomes)} faults of {len({outcome.kind for outcome in outcomes})} kinds. At the end the stores held"
        f" {sum(lane[-1].records for lane in lanes)} records and reported {sum(lane[-1].gaps for lane in lanes)} gaps."
        f" The most lost to a kill or a power cut: {1000 * max(outcome.lost_s for outcome in outcomes):.0f} ms."
    )
    return sum(bool(outcome.failure) for outcome in outcomes)


@click.command(help=__doc__)
@click.option("--faults", default=540, type=click.IntRange(1), show_default=True)
@click.option("--lanes", default=3, type=click.IntRange(1), show_default=True, help="Chairs at once.")
@click.option("--seed", default=0, show_default=True)
@click.option("--only", default="", help="Kinds whose name holds this.")
@click.option("--out", default="runs/faults.jsonl", type=Path, show_default=True, help="A line for each fault.")
def main(faults, lanes, seed, only, out):
    with tempfile.TemporaryDirectory() as folder:
        lacks = {
            "mounts": not can_mount(Path(folder, "disk")) and "the right to mount a tmpfs",
            "clocks": not FAKETIME and "Debian's libfaketime",
        }
    for kind in KINDS.values():
        if lacks.get(kind.needs):
            print(f"Skipped: {kind.name}, which needs {lacks[kind.needs]}.")
    if not (kinds := [kind for kind in KINDS.values() if only in kind.name and not lacks.get(kind.needs)]):
        raise click.UsageError(f"No kind is named like {only!r}. They are: {', '.join(KINDS)}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("")
    print(f"Striking {faults} faults. Follow them in {out}.", flush=True)
    began_s, hands = time.monotonic(), [hand for hand in deal(kinds, faults, lanes, seed) if hand]
    with ProcessPoolExecutor(lanes) as pool:
        futures = [pool.submit(run_lane, hand, not lacks["mounts"], out.absolute()) for hand in hands]
        failures = summarise([future.result() for future in futures])
    print(
        f"{failures} failed, in {(time.monotonic() - began_s) / 60:.1f} minutes at a load of {os.getloadavg()[2]:.1f}."
    )
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
