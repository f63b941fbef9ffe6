"""Gymnasium tasks. Importing this package registers them."""

from gymnasium import register

register("wheelchair_rl/Chair-v0", "trainer_host.envs.chair:ChairEnv")
register("wheelchair_rl/Table-v0", "trainer_host.envs.table:TableEnv", reward_threshold=95, max_episode_steps=2000)
register("wheelchair_rl/VirtualOffice-v0", "trainer_host.envs.virtual_office:VirtualOfficeEnv", max_episode_steps=100)
register("wheelchair_rl/BackupRoom-v0", "trainer_host.envs.backup_room:BackupRoomEnv", max_episode_steps=200)
register("wheelchair_rl/Terminals-v0", "trainer_host.envs.terminals:TerminalsEnv", max_episode_steps=100)
register("wheelchair_rl/TreeMaze-v0", "trainer_host.envs.tree_maze:TreeMazeEnv", max_episode_steps=100)
register(
    "wheelchair_rl/DuplicatedInput-v0", "trainer_host.envs.duplicated_input:DuplicatedInputEnv", max_episode_steps=100
)
