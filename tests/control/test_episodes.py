import pytest

from pi_app.control.rewards import press_rewards
from pi_app.control.routes import Route
from pi_app.records import Close, Press, Start, Step, Task, Undo
from tests.actors import PLAIN_TASK, actor_of
from tests.control.bench import FORWARD, LEFT, RIGHT, Bench


@pytest.mark.parametrize("ticks_per_frame", [2, 4])
def test_a_step_is_a_third_of_a_second_and_records_what_was_sent(ticks_per_frame):
    bench = Bench(ticks_per_frame=ticks_per_frame).cruise()
    step = bench.facts(Step)[2]
    assert (step.index, step.action, step.by, step.actor) == (2, FORWARD, "actor", 1)
    assert step.sent == ((pytest.approx(1 / 3, abs=1e-5), 0, 0.8, "actor"),)


def test_with_no_actor_it_explores_by_the_advice_alone():
    bench = Bench(route=Route(Task(advice=(0.5, 0.5, 0, 0))))
    bench.say("start")
    bench.run(8)
    assert {(step.action, step.by, step.actor) for step in bench.facts(Step)} == {
        (LEFT, "advice", None),
        (RIGHT, "advice", None),
    }


def test_advice_is_multiplied_into_the_actor():
    task = Task(advice=(0.1, 0.2, 0.7, 0))
    bench = Bench(route=Route(task, actor_of((0.4, 0.2, 0.1, 0.3), task)))
    bench.say("start")
    bench.run(0.2)
    assert bench.status.probabilities == pytest.approx((4 / 15, 4 / 15, 7 / 15, 0), abs=1e-6)


@pytest.mark.parametrize(
    ("takes_over", "kind", "versions"), [("step", None, [1, 2]), ("episode", None, [1]), ("step", "evaluation", [1])]
)
def test_an_actor_takes_over_when_it_says(takes_over, kind, versions):
    bench = Bench()
    bench.say("start", kind=kind)
    bench.run(1.1)
    bench.routes.put(Route(PLAIN_TASK, actor_of((1, 0, 0, 0), version=2, takes_over=takes_over)))
    bench.run(1)
    assert (
        sorted({(step.actor, step.action) for step in bench.facts(Step)}) == [(1, FORWARD), (2, LEFT)][: len(versions)]
    )


def test_a_press_lands_on_the_step_in_which_it_was_made_however_late_it_comes():
    bench = Bench().cruise()
    made_s = bench.facts(Step)[1].at_s + 0.3
    bench.run(3)
    bench.say("bad", "page", stamp_s=made_s)
    bench.say("stop")
    bench.run(1.8)
    bench.say("good")
    assert not bench.facts(Close)
    bench.run(0.3)
    bench.say("good")
    rewards = press_rewards(bench.facts(Step), bench.facts(Press))
    assert (rewards[1], rewards[-1], abs(rewards).sum(), len(bench.facts(Close))) == (-10, 10, 20, 1)


def test_a_press_from_the_episode_before_goes_to_that_episode():
    bench = Bench().cruise()
    made_s = bench.now_s
    bench.say("stop")
    bench.run(0.7)
    bench.cruise().say("good", "page", stamp_s=made_s)
    assert len(bench.facts(Start)) == 2
    assert [entry.episode for entry in bench.entries if isinstance(entry.fact, Press)] == [0]


def test_undo_takes_back_only_what_was_pressed():
    bench = Bench().cruise()
    for verb in "good", "bad", "undo":
        bench.say(verb)
    assert (bench.status.good, bench.status.bad) == (1, 0)
    for _ in range(3):
        bench.say("undo")
    assert len(bench.facts(Undo)) == 2


def test_a_takeover_begins_a_step_at_the_next_frame():
    bench = Bench().cruise("page")
    bench.hold(action=LEFT)
    assert bench.seconds_until(lambda: bench.status.stick.x < 0) < 0.07
    bench.run(1)
    assert [(step.action, step.by) for step in bench.facts(Step)[-2:]] == [(LEFT, "person")] * 2
