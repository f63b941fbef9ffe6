"""Everything that runs on the chair."""

import os

# onnxruntime reports usage by default, and reads this only while it is being imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
