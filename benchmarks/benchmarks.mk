STUDY = $(BIN)/chair-trainer study --again
RUN = $(BIN)/python benchmarks

.PHONY: bench bench-learning bench-library bench-safety bench-install

bench-install: install
	$(BIN)/python -m pip install --quiet --editable ".[bench]"

bench: bench-learning bench-library bench-safety ## Measure every figure in the docs (some hours)

bench-learning: bench-install
	for study in benchmarks/studies/chair-*.toml; do $(STUDY) $$study || exit; done
	$(RUN)/drivers.py
	$(RUN)/drivers.py --deployed
	rm -f runs/peers.jsonl
	$(RUN)/peers.py
	$(RUN)/real_time.py

bench-library: bench-install
	for study in benchmarks/studies/gym-*.toml; do $(STUDY) $$study || exit; done
	$(RUN)/compute.py

bench-safety: install
	$(RUN)/detector.py
	for chair in benchmark large-fast narrow-lens; do for rule in corridor thesis; do \
	  $(RUN)/contacts.py --chair $$chair --rule $$rule || exit; done; done
	$(RUN)/loop_budget.py
	$(RUN)/long_runs.py
	$(RUN)/loop_budget.py --hours 10
	$(BIN)/python -m benchmarks.stop_latency
