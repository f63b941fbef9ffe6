"""A study's runs of Gymnasium tasks."""

import statistics

from pi_app.files import validate
from trainer_host.envs.defaults import gym_settings
from trainer_host.envs.run import MEAN_OF, GymRun
from trainer_host.envs.spaces import Coding, make_env
from trainer_host.learning.driver import check_learner
from trainer_host.study.plan import Outcome, Table


def check(options: Table, source: str) -> None:
    run = validate(options, GymRun, source)
    check_learner(run.learner)
    with make_env(run.env, **run.env_options) as env:
        Coding.of(env)
        gym_settings(run.preset, env, run.settings, f"{source}, `settings`")


def perform(options: Table, stop_early: bool) -> Outcome:
    run = validate(options, GymRun, "study")
    agent = run.agent()
    steps, learned = [], None
    for finished in agent.episodes(run.steps):
        steps.append(finished.steps)
        judged = run.target is not None and learned is None and finished.episode >= MEAN_OF
        if judged and statistics.fmean(agent.returns[-MEAN_OF:]) >= (run.target or 0):
            learned = finished.episode
        if finished.episode == run.episodes or (learned and stop_early):
            break
    return Outcome(steps, agent.returns, learned)
