# The firmware's targets, included by the top-level Makefile.
FIRMWARE_PACKAGES = gcc-avr avr-libc arduino-core-avr arduino-mk avrdude
TEST_PACKAGES = $(FIRMWARE_PACKAGES) g++ libsimavr-dev libelf-dev systemd
PORT ?= auto

.PHONY: firmware flash toolchain firmware-mutants

firmware: ## Build arduino_firmware/build/firmware.elf
	@arduino_firmware/need-packages "The firmware cannot be built" $(FIRMWARE_PACKAGES)
	@$(MAKE) --no-print-directory -s -C arduino_firmware

flash: firmware ## Upload the firmware to the Nano (PORT=/dev/... if it is not found)
	@python3 -m pi_app.setup.flash arduino_firmware/build/firmware.hex "$(PORT)"

toolchain: ## Install the Debian packages that the firmware's tests need
	@arduino_firmware/need-packages "The firmware and systemd tests will be skipped" $(TEST_PACKAGES) \
		|| test "$$CI" != true

firmware-mutants: install toolchain ## Break the firmware's core in every small way, and check that its tests notice
	$(BIN)/python -m tests.hardware.mutants
