.PHONY: faults control-mutants

faults: install ## Pull every plug on the real programs (10 minutes; the disk faults need root)
	@arduino_firmware/need-packages "The wall clock's faults will be skipped" libfaketime || true
	nice -n -10 $(BIN)/python -m tests.faults.campaign

control-mutants: install ## Break the chair's safety logic in every small way, and check that its tests notice
	$(BIN)/python -m tests.control.mutants
