import time

PATIENCE_S = 150


def wait_for(condition, every_s=0.005):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline_s, "the condition never held"
        time.sleep(every_s)
    return result
