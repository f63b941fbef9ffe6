"""Learners, and the driver that feeds them."""

import os

# XLA reads this when JAX first computes. One thread leaves the other cores to the chair, the page and other runs.
os.environ.setdefault("PJRT_NPROC", "1")
