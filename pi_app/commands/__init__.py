"""One module for each subcommand of `chair`."""
