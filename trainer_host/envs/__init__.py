"""Gymnasium tasks. Importing this package registers them."""

from gymnasium import register

register("wheelchair_rl/Chair-v0", "trainer_host.envs.chair:ChairEnv")
register("wheelchair_rl/Table-v0", "trainer_host.envs.table:TableEnv", reward_threshold=95, max_episode_steps=2000)
register("wheelchair_rl/VirtualOffice-v0", "trainer_host.envs.virtual_office:VirtualOfficeEnv", max_episode_steps=100)
