"""Deployed routes as options, run by the real loop."""

import msgspec
import numpy as np
import pytest

from pi_app.control.routes import Route
from pi_app.errors import UserError
from pi_app.records import START, Arrival, End, Leg, Option, Step, Task
from tests.actors import PLAIN_TASK, actor_of
from tests.control.bench import FORWARD, SLOW, Bench, wall_at
from trainer_host.presets import Request, make_plan
from trainer_host.store.story import Story
from trainer_host.training.errand_transcript import ErrandTranscript

OPTIONS = (Option("back", "slowly", ("out",)), Option("out", "briskly", (START,)))
ERRAND = Task(observation="readings", options=OPTIONS)


def leg(name, action, time_limit_s=20.0, task=PLAIN_TASK):
    task, arrival = msgspec.structs.replace(task, route=name), Arrival((1.0, 0.0), 0.0, 5.0, 1, time_limit_s)
    return Route(task, actor_of(tuple(np.eye(4)[action].tolist()), task, arrival=arrival), deployed=True)


def on_an_errand(*legs):
    """Its actor would always choose "back", if it could."""
    bench = Bench(route=Route(ERRAND, actor_of((0.999, 0.001), ERRAND)))
    for route in leg("briskly", FORWARD), leg("slowly", SLOW), *legs:
        bench.routes.put(route)
    return bench


def transcribed(bench):
    story, plan = Story(1), make_plan(Request(task={"options": msgspec.json.decode(msgspec.json.encode(OPTIONS))}), "")
    for entry in bench.entries:
        story.add(entry.seq, entry.fact)
    return ErrandTranscript(story, plan).episodes()


def test_each_leg_is_driven_by_its_own_route_from_rest_and_the_sets_decide_their_order():
    bench = on_an_errand()
    bench.say("start")
    bench.run(1)
    assert bench.status.leg == "out"
    bench.seconds_until(lambda: bench.status.leg == "back")
    assert (bench.arduino.stick.y, bench.status.mode) == (0, "auto")
    bench.say("good")
    bench.seconds_until(lambda: bench.is_at_rest)
    out, back = bench.facts(Leg)
    actions = [step.action for step in bench.facts(Step)]
    assert actions == [FORWARD] * back.first_step + [SLOW] * (len(actions) - back.first_step)
    assert (out.option, back.option, bench.facts(End)[0].ending) == (1, 0, "arrived")

    (episode,) = transcribed(bench)
    assert (episode.actions.tolist(), episode.rewards.sum(), episode.discounts.tolist()) == ([1, 0], 10, [1, 0])
    assert episode.masks[:2].tolist() == [[False, True], [True, False]]
    assert episode.usable.all()


def test_the_backup_policy_has_the_last_word_on_a_leg():
    bench = on_an_errand()
    bench.readings = wall_at(0.1)
    bench.say("start")
    bench.run(3)
    assert bench.status.backup == "turning"
    assert all(stick.y == 0 for _, stick in bench.sent)


def test_a_leg_that_does_not_arrive_in_time_ends_the_errand():
    bench = on_an_errand(leg("briskly", 0, time_limit_s=2.0))
    bench.say("start")
    assert bench.seconds_until(lambda: bench.status.mode == "idle") == pytest.approx(2.2, abs=0.25)
    assert (bench.status.ending, len(bench.facts(Leg))) == ("time limit", 1)


@pytest.mark.parametrize(
    ("route", "kind", "message"),
    [
        (leg("slowly", SLOW)._replace(deployed=False), None, "needs the route 'slowly'"),
        (leg("slowly", SLOW)._replace(actor=None), None, "needs the route 'slowly'"),
        (leg("slowly", SLOW, task=Task(reward="wander")), None, "needs the route 'slowly'"),
        (leg("slowly", SLOW, task=Task(step_s=1)), None, "other `actions` or `step_s`"),
        (leg("slowly", SLOW), "demonstration", "cannot be demonstrated"),
    ],
)
def test_it_will_not_start_without_all_its_routes(route, kind, message):
    bench = on_an_errand(route)
    bench.say("start", kind=kind)
    assert bench.status.mode == "idle"
    assert message in bench.status.message


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([{"name": "a", "route": "r", "after": ["start", "b"]}], "'b', which is no option"),
        ([{"name": "a", "route": "r", "after": ["a"]}], "No option may come first"),
        ([{"name": "a", "route": "r"}] * 2, "'a' is taken"),
        ([{"name": "start", "route": "r"}], "'start' is taken"),
    ],
)
def test_bad_initiation_sets_are_refused_by_name(options, message):
    with pytest.raises(UserError, match=message):
        make_plan(Request(task={"options": options}), "errand.toml")


def test_a_legs_time_limit_holds_while_the_backup_policy_turns():
    bench = on_an_errand(leg("briskly", FORWARD, time_limit_s=1.0))
    bench.readings = wall_at(0.1)
    bench.say("start")
    assert bench.seconds_until(lambda: bench.status.mode == "idle") == pytest.approx(1, abs=0.1)


def test_a_route_that_is_withdrawn_on_the_way_is_not_begun():
    bench = on_an_errand()
    bench.say("start")
    bench.run(0.5)
    bench.routes.put(leg("slowly", SLOW)._replace(deployed=False))
    bench.seconds_until(lambda: bench.is_at_rest)
    assert (len(bench.facts(Leg)), "needs the route 'slowly'" in bench.status.message) == (1, True)


def test_after_it_is_turned_away_the_advice_drives_for_a_moment():
    bench = on_an_errand(leg("briskly", SLOW))
    bench.readings = wall_at(0.1)
    bench.say("start")
    bench.run(1.5)
    bench.readings = wall_at(9)
    bench.seconds_until(lambda: len(bench.facts(Step)) == 8)
    assert [step.by for step in bench.facts(Step)] == ["actor", *["advice"] * 6, "actor"]


@pytest.mark.parametrize(("verbs", "is_learned"), [(["bad", "stop"], True), (["stop"], False)])
def test_a_leg_that_is_stopped_is_learned_from_if_it_was_judged(verbs, is_learned):
    bench = on_an_errand()
    bench.say("start")
    bench.run(1)
    for verb in verbs:
        bench.say(verb)
    (episode,) = transcribed(bench)
    assert (episode.usable.tolist(), episode.discounts.tolist()) == ([is_learned], [1])
