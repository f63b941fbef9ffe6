import math

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from trainer_host.envs import table, virtual_office

TABLE, OFFICE = "wheelchair_rl/Table-v0", "wheelchair_rl/VirtualOffice-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [TABLE, OFFICE])
def test_check_env(name):
    check_env(gymnasium.make(name).unwrapped)


@pytest.mark.parametrize(
    ("actions", "ending"),
    [
        ([table.LEFT] * 7 + [table.FORWARD] * 200, (108, 100, True)),
        ([table.FORWARD] * 200, (181, -50, True)),
        ([table.RIGHT] * 3000, (2000, 0, False)),
    ],
)
def test_table_ends_by_docking_falling_or_time(actions, ending):
    env = gymnasium.make(TABLE)
    env.reset()
    for steps, action in enumerate(actions, 1):  # noqa: B007
        observation, reward, terminated, truncated, _ = env.step(action)
        assert observation in env.observation_space
        if reward or terminated or truncated:
            break
    assert (steps, reward, terminated) == ending


def test_the_virtual_office_senses_rewards_and_blocks():
    env = virtual_office.VirtualOfficeEnv(sensors=3)
    env.reset(seed=0)
    env._pose = env._pose._replace(heading=0.1)
    observation, reward, *_ = env.step(virtual_office.RIGHT)
    # From (1.7, 4) m, the outer rays meet the side walls 4 m away at 60°.
    np.testing.assert_allclose(observation[[0, 2]], np.log1p(4 / math.sin(math.pi / 3) / 30), rtol=1e-5)
    assert reward == 0
    env._pose = env._pose._replace(y=2.0)  # A desk begins at x = 5.1 m.
    assert [env.step(virtual_office.FORWARD)[1] for _ in range(13)] == pytest.approx([1] * 11 + [-1, -1])
    env._pose = env._pose._replace(x=25.35)
    assert [env.step(virtual_office.FORWARD)[1] for _ in range(2)] == pytest.approx([50.5, 0])
