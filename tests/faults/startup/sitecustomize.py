"""Python runs this first in each program of the campaign."""

import os
import select
import sys
import time

sys.modules["torch"] = None  # Where the `bench` extra is installed, tensorboardX would spend seconds importing it.
if "FAKETIME_TIMESTAMP_FILE" in os.environ:  # libfaketime 0.9.10 breaks `time.sleep` (wolfcw/libfaketime#426).
    time.sleep = lambda seconds: select.select([], [], [], seconds) and None
