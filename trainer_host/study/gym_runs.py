"""A study's runs of Gymnasium tasks."""

import statistics

from pi_app.files import validate
from trainer_host.envs.defaults import gym_settings
from trainer_host.envs.run import GymRun
from trainer_host.study.plan import Outcome, Table


def mean_of(options: Table) -> int:
    return validate(options, GymRun, "study").mean_of


def check(options: Table, source: str) -> None:
    run = validate(options, GymRun, source)
    with run.task() as env:
        gym_settings(run.preset, env, run.settings, f"{source}, `settings`", run.learner, run.start_from is not None)


def perform(options: Table, stop_early: bool) -> Outcome:
    run = validate(options, GymRun, "study")
    agent = run.agent()
    steps, learned = [], None
    for finished in agent.episodes(run.steps):
        steps.append(finished.steps)
        judged = run.target is not None and learned is None and finished.episode >= run.mean_of
        if judged and statistics.fmean(agent.returns[-run.mean_of :]) >= (run.target or 0):
            learned = finished.episode
        if finished.episode == run.episodes or (learned and stop_early):
            break
    return Outcome(steps, agent.returns, learned)
