#!/usr/bin/env bash
# Installs the committed project as a user would, outside the checkout. It needs a package index.
set -euo pipefail
project=$(git rev-parse --show-toplevel)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

for way in git wheel; do
  "${PYTHON:-python3}" -m venv $way
  source="git+file://$project"
  if [ $way = wheel ]; then
    wheel/bin/pip wheel --quiet --no-deps "$source"
    source=$(ls ./*.whl)
  fi
  $way/bin/pip install --quiet "$source"
  $way/bin/python - <<'PYTHON'
import importlib.util, cv2, numpy
assert not any(map(importlib.util.find_spec, ["jax", "torch"]))
cv2.imwrite("floor.png", numpy.random.default_rng(0).integers(255, size=(240, 320, 3), dtype="uint8"))
PYTHON
  $way/bin/chair see floor.png --json | grep -q readings
  printf 'data_dir = "data"\ncamera.source = "none.avi"\ndrive.port = "none"\n' >chair.toml
  timeout --preserve-status 15 $way/bin/chair run --config chair.toml
done

wheel/bin/pip install --quiet "$source[host]"
wheel/bin/chair-trainer demo --steps 250 --run demo
test -s demo/actor.onnx
echo "Both ways of installing work."
