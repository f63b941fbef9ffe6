from types import SimpleNamespace

import pytest

from trainer_host.store.story import Result
from trainer_host.training.ranking import best_episode


@pytest.mark.parametrize(("kind", "actor", "best"), [("training", None, 11), ("training", 3, 5), ("deployed", 99, 5)])
def test_the_best_actor_outlives_a_bad_spell_and_takes_no_credit_for_another(tmp_path, kind, actor, best):
    taught = [("training", number, total) for number, total in enumerate([40, 40, 40, 40, 40, 0], 1)]
    later = [(kind, actor or number, 50) for number in range(7, 12)]
    results = [
        Result(n, 0, 0, kind, "goal", total, 0, 0, actor) for n, (kind, actor, total) in enumerate(taught + later, 1)
    ]
    assert best_episode(SimpleNamespace(results=lambda: results, episode_actor_path=lambda _: tmp_path)) == best
