"""The camera, the DAC and the buttons, each behind a small Protocol."""
