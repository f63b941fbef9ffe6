"""`chair`: the command line on the Pi."""

from pi_app.command_line import LazyGroup, run

SUBCOMMANDS = {
    "run": "Run the chair: this is the service.",
    "see": "Show the readings for an image, a folder, a video or a camera.",
    "pair": "Install the file made by `chair-trainer pair`.",
    "doctor": "Check the camera, the Arduino, the trainer and this machine.",
    "calibrate": "Measure the camera, the floor, the joystick or the chair's motion.",
    "console": "Show the status and take the operator's keys in this terminal.",
}


def main() -> None:
    run(LazyGroup("chair", "The wheelchair's own computer.", "pi_app.commands", SUBCOMMANDS))
