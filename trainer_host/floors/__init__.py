"""Random rooms, drawn with their floor masks: all that the default detector is trained on."""
