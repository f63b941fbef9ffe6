"""Options and their initiation sets, and the thesis's three tasks for them."""

import statistics

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from pi_app.errors import UserError
from trainer_host.envs.options import Option, WithOptions, with_options
from trainer_host.envs.run import GymRun
from trainer_host.envs.spaces import make_env


def task(name, *arguments):
    return with_options(make_env(f"wheelchair_rl/{name}-v0"), *arguments)


def play(env, choose, seed):
    """`choose` gets the observation and the names allowed, and gives a name or an action."""
    (seen, info), names = env.reset(seed=seed), [option.name for option in env.options]
    total, is_over, optimum = 0.0, False, info.get("optimum")
    while not is_over:
        choice = choose(seen, [name for name, allowed in zip(names, info["action_mask"], strict=False) if allowed])
        seen, reward, terminated, truncated, info = env.step(names.index(choice) if choice in names else choice)
        total, is_over = total + reward, terminated or truncated
    return total, optimum


@pytest.mark.parametrize("name", ["Terminals", "DuplicatedInput", "TreeMaze", "BackupRoom"])
def test_each_task_passes_gymnasiums_own_checks(name):
    check_env(make_env(f"wheelchair_rl/{name}-v0").unwrapped, skip_render_check=True)


def test_the_expert_of_the_thesis_averages_ten_on_terminals_with_no_memory_but_the_sets():
    def expert(seen, allowed):
        return f"root {seen}" if seen else next(n for n in ("green 1", "blue 2", "blue 3", "green 4") if n in allowed)

    env = task("Terminals")
    assert statistics.fmean(play(env, expert, seed)[0] for seed in range(1500)) == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize(("count", "returns"), [(14, {8.2}), (8, {8.2}), (4, {8.2, -1.9})])
def test_tree_maze_options_can_carry_three_bits_to_the_leaf(count, returns):
    def expert(seen, allowed):
        cell, bit = seen % 5, str(seen // 20 - 1)
        fitting = [name for name in allowed if name[cell] == bit] or allowed
        return min(fitting, key=lambda name: (name.count("1"), (-1 if cell < 2 else 1) * name.count("-")))

    env = task("TreeMaze", count)
    assert {round(play(env, expert, seed)[0], 1) for seed in range(60)} == returns


def test_two_learned_options_can_copy_a_tape_whole():
    def expert(seen, allowed):
        running, symbol = divmod(seen, 5)
        if not running:
            return allowed[-1] if symbol in (1, 3) else "first"
        return 2 + 20 + 4 * symbol + 2 * (running == 1) + 1  # Move right and end; only the first writes.

    totals, optima = zip(*(play(task("DuplicatedInput"), expert, seed) for seed in range(200)), strict=True)
    assert totals == optima
    assert statistics.fmean(optima) == pytest.approx(18, abs=0.5)


def test_without_the_sets_only_the_place_limits_an_option_and_a_forbidden_one_is_refused():
    masks = {}
    for oois in "designed", "none":
        env = task("Terminals", None, oois)
        env.reset(seed=0)
        masks[oois] = [env.step(action)[-1]["action_mask"].sum() for action in (1, 0)]
    assert masks == {"designed": [2, 2], "none": [4, 8]}
    with pytest.raises(UserError, match="not allowed"):
        env.step(0)


def test_random_sets_follow_half_of_the_options_and_depend_on_the_seed():
    first, again, other = (task("DuplicatedInput", 16, "designed", seed).options for seed in (1, 1, 2))
    assert first == again != other
    assert {len(option.after) for option in first} == {1 + 8}


def test_fixed_and_learned_options_mix_on_box_observations():
    env = WithOptions(gymnasium.make("CartPole-v1"), [Option("push", lambda seen: (1, seen[1] > 0.3)), Option("own")])
    assert env.reset(seed=0)[0][4:] == [0]
    seen, reward, *_, info = env.step(0)
    assert (reward, info["task_steps"], info["action_mask"].tolist()) == (3, 3, [1, 1, 0, 0, 0, 0])
    inside, reward, *_, info = env.step(1)
    assert (inside.tolist(), reward, info["action_mask"].tolist()) == ([*seen[:4], 1], 0, [0, 0, 1, 1, 1, 1])
    assert [env.step(action)[0][4] for action in (2, 4)] == [1, 0]
    assert inside in env.observation_space


def test_terminals_is_learned_with_the_sets_and_not_without():
    def late_mean(oois):
        agent = GymRun("wheelchair_rl/Terminals-v0", 1, seed=1, oois=oois).agent().learn(6000)
        return np.mean(agent.returns[-150:])

    assert late_mean("designed") > 9.3 > 8.3 > late_mean("none")


def test_steps_are_the_tasks_own_however_long_an_option_runs():
    agent = GymRun("wheelchair_rl/TreeMaze-v0", 1, options=8, settings={"start_steps": 1000}).agent()
    assert [finished.steps for finished in agent.episodes(57)] == [19, 38, 57]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (Option("a", lambda _: 2), "'a' gave 2"),
        (Option("a", lambda _: (9, True)), r"gave \(9, True\)"),
        (Option("a", after="start"), "must be a list"),
    ],
)
def test_a_faulty_option_is_refused_by_name(option, message):
    with pytest.raises(UserError, match=message):
        env = WithOptions(gymnasium.make("FrozenLake-v1"), [option])
        env.reset(seed=0)
        env.step(0)


def test_a_task_of_ours_without_its_prefix_is_suggested():
    with pytest.raises(UserError, match="Did you mean `wheelchair_rl/Terminals-v0`"):
        make_env("Terminals-v0")
