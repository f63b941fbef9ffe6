"""`chair-trainer`: the command line on the host."""

import importlib.util
import sys

from pi_app.command_line import LazyGroup, run

SUBCOMMANDS = {
    "serve": "Run the trainer and its dashboard for a real chair. The same command resumes.",
    "pair": "Make the file that lets one chair reach this trainer.",
    "demo": "Watch a simulated chair learn, or teach it yourself.",
    "sim": "Teach a simulated chair in lock step, as fast as it goes.",
    "gym": "Learn a Gymnasium task that has discrete actions.",
    "study": "Run settings by seeds, and compare them.",
    "report": "Write a page of results, and pool several runs into one figure.",
    "export": "Write a stored run's episodes and steps as CSV.",
    "retrain": "Learn again from a stored run, with other settings and no chair.",
}


def main() -> None:
    if importlib.util.find_spec("jax") is None:
        sys.exit('chair-trainer: the trainer is not installed. In the project\'s folder, run: pip install ".[host]"')
    run(LazyGroup("chair-trainer", "The trainer for a learning wheelchair.", "trainer_host.commands", SUBCOMMANDS))
