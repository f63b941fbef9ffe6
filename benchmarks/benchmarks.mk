STUDY = $(BIN)/chair-trainer study --again
RUN = $(BIN)/python benchmarks

.PHONY: bench bench-learning bench-library bench-thesis bench-search bench-safety bench-install

bench-install: install
	$(BIN)/python -m pip install --quiet --editable ".[bench]"

bench: bench-learning bench-library bench-thesis bench-search bench-safety ## Measure every figure in the docs (some hours)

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

bench-thesis: bench-install
	for study in benchmarks/studies/thesis-*.toml; do $(STUDY) $$study || exit; done
	$(RUN)/option_peers.py
	$(RUN)/errand.py

bench-search: install
	for study in benchmarks/studies/search-*.toml; do $(STUDY) $$study || exit; done
	$(RUN)/roaming.py cruise
	$(RUN)/roaming.py cover

bench-safety: install
	$(RUN)/detector.py
	for chair in benchmark large-fast narrow-lens narrow-lens-low; do for rule in corridor thesis; do \
	  $(RUN)/contacts.py --chair $$chair --rule $$rule || exit; done; done
	$(BIN)/python -m benchmarks.loop_budget
	$(BIN)/python -m benchmarks.loop_budget --memory 120
	$(RUN)/long_runs.py
	$(BIN)/python -m benchmarks.loop_budget --hours 10
	$(RUN)/commands.py
	$(BIN)/python -m benchmarks.stop_latency
