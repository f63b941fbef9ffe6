"""A study's runs on the simulated chair."""

from pi_app.files import validate
from pi_app.records import Count
from trainer_host.presets import make_plan
from trainer_host.sim.lockstep import SimRun, deployed_legs, run_sim
from trainer_host.sim.score import HOLD_STEPS, judge, minutes_spent, true_return
from trainer_host.sim.world import load_world
from trainer_host.store.story import Result
from trainer_host.study.plan import Outcome, Table
from trainer_host.training.ranking import WINDOW


class StudiedRun(SimRun):
    hold_steps: Count = HOLD_STEPS  # With `stop_early`, how far past learning a run goes.


def mean_of(options: Table) -> int:
    return WINDOW


def check(options: Table, source: str) -> None:
    run = validate(options, StudiedRun, source)
    load_world(run.world)
    deployed_legs(run, make_plan(run.request, source).task)


def perform(options: Table, stop_early: bool) -> Outcome:
    run = validate(options, StudiedRun, "study")
    zones = len(load_world(run.world).zones)
    results: list[Result] = []
    for result in run_sim(run):
        results.append(result)
        learned_at = judge(results, zones).learned_at
        if stop_early and learned_at and result.steps >= learned_at + run.hold_steps:
            break
    verdict, steps = judge(results, zones), [result.steps for result in results]
    learned_episode = steps.index(verdict.learned_at) + 1 if verdict.learned_at else None
    minutes = minutes_spent(results[:learned_episode]) if learned_episode else None
    contacts = sum(result.contacts or 0 for result in results)
    return Outcome(
        steps, [true_return(result) for result in results], learned_episode, verdict.holds, contacts, minutes
    )
