"""Made-up episodes, as the chair would journal them."""

from pi_app.records import DEFAULT_ROUTE, Close, End, Entry, Press, Sent, Setup, Start, Step, Task

READINGS = (0.7,) * 40


def episode(steps=5, boot="boot", first=0, presses=(), ending="goal", extra=(), route=DEFAULT_ROUTE, **end):
    """Each step lasts a second. `presses` are (step, good)."""
    facts = [Start(0, "training", Task(route), Setup())]
    for index in range(steps):
        facts.append(Step(index, index, READINGS, 2, "advice", None, (Sent(1.0, 0.0, 0.8, "advice"),), 0.0))
        facts += [Press(index + 0.5, good) for step, good in presses if step == index]
    facts += [End(steps, ending, steps, READINGS, **end), Close(steps + 2), *extra] if ending else []
    return [Entry(boot, first + index, route, first, fact) for index, fact in enumerate(facts)]
