"""One module for each `chair calibrate` subcommand."""
