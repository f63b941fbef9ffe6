"""Modes, steps, observations, the actor and the backup policy: pure logic, with no I/O and no clock."""
