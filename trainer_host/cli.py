"""`chair-trainer`: the command line on the host."""

import importlib.util
import sys

from pi_app.command_line import LazyGroup, run

SUBCOMMANDS = {
    "serve": "Run the trainer for a real chair. The same command resumes.",
    "pair": "Make the file that lets one chair reach this trainer.",
    "demo": "Watch a simulated chair learn, over the real link.",
    "sim": "Teach a simulated chair in lock step, as fast as it goes.",
    "gym": "Learn a Gymnasium task that has discrete actions.",
    "study": "Run settings by seeds, and compare them.",
    "report": "Show the results of stored runs.",
}


def main() -> None:
    if importlib.util.find_spec("jax") is None:
        sys.exit('chair-trainer: the trainer is not installed. In the project\'s folder, run: pip install ".[host]"')
    run(LazyGroup("chair-trainer", "The trainer for a learning wheelchair.", "trainer_host.commands", SUBCOMMANDS))
