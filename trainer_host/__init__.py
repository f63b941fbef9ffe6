"""The trainer: learning, the run store, the link's server and the simulator."""
