PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.DEFAULT_GOAL := help
.PHONY: help install demo train test lint check-install

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  %-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: $(VENV)/.installed ## Install the trainer and the test tools into .venv

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[host,dev]"
	touch $@

demo: install ## Watch a simulated chair learn a route
	$(BIN)/chair-trainer demo

train: install ## Run the trainer for a real chair
	$(BIN)/chair-trainer serve

test: install toolchain ## Run the tests
	$(BIN)/pytest -n 3 --dist worksteal

lint: install ## Check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: ## Install from a wheel and from git into fresh environments, and run both commands
	PYTHON=$(PYTHON) tests/check_install.sh

-include arduino_firmware/firmware.mk systemd/install.mk benchmarks/benchmarks.mk tests/faults/faults.mk
