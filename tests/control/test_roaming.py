"""Rewards that the chair gives itself, and episodes that follow on."""

import math
from collections import Counter

import msgspec
import numpy as np
import pytest

from pi_app.control import instincts
from pi_app.control.instincts import MOST_CLUSTERS, STATE_SIZE, Clusters, Instinct
from pi_app.control.routes import Route, Routes
from pi_app.link.cultures import Cultures
from pi_app.records import Close, Discard, End, Sent, Setup, Start, Step, Task, Undo
from tests.actors import PLAIN_TASK, actor_of
from tests.control.bench import OPEN_FLOOR, Bench, wall_at

ROAM = Task(reward="wander", observation="room", advice="none", episode_steps=6)


def roaming(task=ROAM, **card):
    return Bench(route=Route(task, actor_of(task=task, **card)))


def step_of(*sticks, readings=OPEN_FLOOR, **fields):
    return Step(0, 0, tuple(readings), 0, "actor", 1, tuple(Sent(1, x, y, "actor") for x, y in sticks), 0, **fields)


@pytest.mark.parametrize(
    ("step", "earned"),
    [
        (step_of((0, 0.8)), 1),
        (step_of((0, 0.4)), 0.5),
        (step_of((0, 0)), 0),
        (step_of((0.8, 0)), 0),
        (step_of((-0.2, 0.4)), 0.5 * (1 - math.sqrt(0.25))),
        (step_of((0, 0.8), (0.8, 0)), 0.5),
        (step_of((0, 0.8), readings=wall_at(0.6)), 0.6),
        (step_of((0, 0.8), sighted=False), 0),
    ],
)
def test_wander_pays_for_moving_straight_and_clear(step, earned):
    assert Instinct("wander", Setup(), Clusters()).earn(step) == pytest.approx(earned, abs=0.01)


def test_curiosity_adds_up_to_the_entropy_of_the_states_and_discovery_counts_those_before():
    def entropy_sum(views):
        return -sum(count * math.log(count / len(views)) for count in Counter(views).values())

    def total(reward, views):
        instinct = Instinct(reward, Setup(), handed_down)
        return sum(instinct.earn(step_of((0, 0.8), readings=wall_at(ahead_m))) for ahead_m in views)

    first, second, handed_down = [0.3, 2, 2, 9, 2, 9], [2, 2, 2], Clusters()
    assert total("curiosity", first) == pytest.approx(entropy_sum(first)) == total("discovery", first)
    assert total("curiosity", second) == pytest.approx(0)
    assert total("discovery", second) == pytest.approx(entropy_sum(first + second) - entropy_sum(first))


def test_the_clusters_are_bounded_and_outlast_a_restart(tmp_path):
    routes, rng = Routes(), np.random.default_rng(0)
    cultures = Cultures(tmp_path, routes)
    for state in rng.uniform(0, 100, (2 * MOST_CLUSTERS, STATE_SIZE)):
        routes.clusters["hall"].add(state)
    kept = routes.clusters["hall"].culture().clusters
    assert (len(kept), sum(count for _, count in kept)) == (MOST_CLUSTERS, 2 * MOST_CLUSTERS)
    cultures.save()
    Cultures(tmp_path, again := Routes())
    assert again.clusters["hall"].culture().clusters == kept

    (tmp_path / "discovery.json").write_text("{")
    Cultures(tmp_path, afresh := Routes()).save()
    assert not afresh.clusters
    assert (tmp_path / "discovery.json.damaged-1").read_text() == "{"


def test_a_state_founds_a_cluster_only_beyond_epsilon():
    clusters = Clusters()
    for offset in 0, 0.99 * instincts.EPSILON, 1.01 * instincts.EPSILON:
        clusters.add(np.eye(STATE_SIZE)[0] * offset)
    assert [count for _, count in clusters.culture().clusters] == [2, 1]


def test_episodes_follow_on_without_a_stop_until_the_time_that_was_set():
    bench = roaming()
    bench.say("start", for_s=7.0)
    assert bench.status.left_s == pytest.approx(7, abs=0.05)
    bench.run(1)
    for _ in range(58):
        bench.run(0.1)
        assert bench.arduino.stick.y > 0.7
    bench.run(1)
    assert (bench.is_at_rest, bench.status.message, bench.status.left_s) == (True, "Time is up.", None)
    assert [end.steps for end in bench.facts(End)] == [6, 6, 6, 3]
    assert len(bench.facts(Close)) == 3
    assert min(step.earned for step in bench.facts(Step)) > 0.9


@pytest.mark.parametrize(
    ("task", "for_s"), [(ROAM, None), (msgspec.structs.replace(PLAIN_TASK, episode_steps=6), 60.0)]
)
def test_with_no_time_set_or_on_a_route_with_a_start_every_episode_ends_idle(task, for_s):
    bench = roaming(task)
    bench.say("start", for_s=for_s)
    bench.run(4)
    assert (bench.is_at_rest, len(bench.facts(Start))) == (True, 1)


@pytest.mark.parametrize("trouble", ["silence", "stop", "blindness"])
def test_whatever_stops_an_episode_stops_all_that_would_follow(trouble):
    bench = roaming()
    bench.start_from("page", for_s=600.0)
    bench.run(3)
    if trouble == "stop":
        bench.say("stop")
    bench.repeating, bench.blind = bench.repeating if trouble != "silence" else None, trouble == "blindness"
    bench.run(1.2)
    bench.blind = False
    bench.run(3)
    assert (bench.is_at_rest, len(bench.facts(Start))) == (True, 2)


def test_a_stuck_chair_learns_nothing_from_steps_that_run_past_an_episode():
    bench = roaming()
    bench.say("start", for_s=60.0)
    bench.run(1.5)
    bench.still = True
    bench.run(3)
    (end,) = bench.facts(End)
    assert (bench.status.fault, end.unsound_from_s) == ("stuck", pytest.approx(2.7, abs=0.1))


def test_a_candidate_takes_over_only_between_episodes():
    bench = roaming(takes_over="episode")
    bench.say("start", for_s=4.0)
    bench.run(1)
    bench.routes.put(Route(ROAM, actor_of(task=ROAM, version=2, takes_over="episode")))
    bench.run(4)
    assert [step.actor for step in bench.facts(Step)] == [1] * 6 + [2] * 6


@pytest.mark.parametrize("route", [Route(ROAM, actor_of(task=ROAM), deployed=True), Route(ROAM), Route(PLAIN_TASK)])
def test_nothing_follows_on_once_the_route_has_changed(route):
    bench = roaming()
    bench.say("start", for_s=60.0)
    bench.routes.put(route)
    bench.run(4)
    assert (bench.is_at_rest, len(bench.facts(Start))) == (True, 1)


@pytest.mark.parametrize(("late_s", "is_of_the_first"), [(0.2, True), (2.1, False)])
def test_an_undo_or_a_discard_just_after_the_next_has_followed_on_means_the_one_before(late_s, is_of_the_first):
    bench = roaming(msgspec.structs.replace(ROAM, episode_steps=9))
    bench.say("start", for_s=60.0)
    bench.say("bad")
    bench.seconds_until(lambda: len(bench.facts(Start)) == 2)
    bench.run(late_s)
    bench.say("undo")
    bench.say("discard")
    amended = [entry.episode == 0 for entry in bench.entries if isinstance(entry.fact, Undo | Discard)]
    assert amended == ([True, True] if is_of_the_first else [False])
