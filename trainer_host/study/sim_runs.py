"""A study's runs on the simulated chair."""

from pi_app.files import validate
from trainer_host.presets import make_plan
from trainer_host.sim.lockstep import SimRun, run_sim
from trainer_host.sim.score import judge, true_return
from trainer_host.sim.world import load_world
from trainer_host.store.story import Result
from trainer_host.study.plan import Outcome, Table
from trainer_host.training.ranking import WINDOW

MEAN_OF = WINDOW


def check(options: Table, source: str) -> None:
    run = validate(options, SimRun, source)
    load_world(run.world)
    make_plan(run.request, source)


def perform(options: Table, stop_early: bool) -> Outcome:
    run = validate(options, SimRun, "study")
    zones = len(load_world(run.world).zones)
    results: list[Result] = []
    for result in run_sim(run):
        results.append(result)
        if stop_early and judge(results, zones).holds is not None:
            break
    verdict, steps = judge(results, zones), [result.steps for result in results]
    learned_episode = steps.index(verdict.learned_at) + 1 if verdict.learned_at else None
    contacts = sum(result.contacts or 0 for result in results)
    return Outcome(steps, [true_return(result) for result in results], learned_episode, verdict.holds, contacts)
