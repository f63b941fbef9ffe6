"""`chair calibrate`: measurements of one chair."""

from pi_app.command_line import LazyGroup

SUBCOMMANDS = {
    "joystick": "Set the stick's centre, span, polarity and ramp.",
    "camera": "Measure the camera's height, pitch, view and lens from a printed sheet.",
    "floor": "Show the detector this building's floor.",
    "motion": "Record the chair's size, speed and stopping distance with a tape measure.",
}

command = LazyGroup("calibrate", "Measure this chair, in the order below.", "pi_app.commands.calibrations", SUBCOMMANDS)
