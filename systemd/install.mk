# Installing the services, included by the top-level Makefile.
.PHONY: install-pi uninstall-pi install-trainer uninstall-trainer check-arm

install-pi: ## On the Pi: install and start the chair's service (keeps config and data)
	@systemd/service install chair

uninstall-pi: ## Remove the chair's service (keeps config and data)
	@systemd/service uninstall chair

install-trainer: ## On a Linux host: run the trainer as a service, from boot
	@systemd/service install chair-trainer

uninstall-trainer: ## Remove the trainer's service (keeps its runs)
	@systemd/service uninstall chair-trainer

check-arm: install ## Resolve the Pi's wheels for aarch64, and run the loop on an emulated Cortex-A53
	@arduino_firmware/need-packages "The emulated Pi cannot run" qemu-user-static
	$(BIN)/pytest -qs tests/hardware/emulated_pi.py
