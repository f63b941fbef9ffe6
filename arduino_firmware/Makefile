# Builds the sketch with Debian's arduino-mk. `make firmware` at the top level calls this.
BOARD_TAG = nano
BOARD_SUB = atmega328
TARGET = firmware
OBJDIR = build
ARDUINO_LIBS =
ARDUINO_QUIET = 1
# Debian's avr-gcc 5 lacks a macro that the Arduino core uses.
CPPFLAGS += -DDECIMAL_DIG=__DECIMAL_DIG__ -Wno-deprecated-declarations

include /usr/share/arduino/Arduino.mk
