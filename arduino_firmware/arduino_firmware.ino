// The Nano between the Pi and the chair's joystick. This file only moves bytes and pins: controller.cpp decides.
#include <avr/eeprom.h>
#include <avr/wdt.h>

#include "controller.h"

constexpr uint8_t kStopLoopPin = 2;  // Normally closed to ground.
constexpr uint8_t kRelayPin = 7;     // High joins the DAC to the stick's wires.
constexpr uint8_t kDacSelectPin = 10;
constexpr uint8_t kTickMs = 5;
constexpr uint8_t kDacLoad = 0b01;
constexpr uint8_t kDacLoadAndUpdateAll = 0b11;
constexpr uint32_t kHangMark = 0x48414E47;

Controller controller;
uint8_t stored[kStoredBytes];
uint8_t saved_bytes = kStoredBytes;
uint32_t written_ms = 0;
bool relay_closed = false;

// These outlive a reset.
volatile uint32_t hang_mark __attribute__((section(".noinit")));
volatile uint16_t boots __attribute__((section(".noinit")));

void spi_send(uint8_t value) {
  SPDR = value;
  loop_until_bit_is_set(SPSR, SPIF);  // 8 microseconds
}

// Three loads and one update, so that the four outputs move together.
void write_dac(const Codes& codes) {
  SPCR = _BV(SPE) | _BV(MSTR) | _BV(SPR0);  // Mode 0, highest bit first, 1 MHz.
  for (uint8_t channel = 0; channel < 4; channel++) {
    digitalWrite(kDacSelectPin, LOW);
    spi_send(channel << 2 | (channel == 3 ? kDacLoadAndUpdateAll : kDacLoad));
    spi_send(codes.channel[channel]);
    digitalWrite(kDacSelectPin, HIGH);
  }
}

// After 32 ms without a tick it interrupts, and after 32 more it resets.
void start_watchdog() {
  noInterrupts();
  wdt_reset();
  MCUSR = 0;
  WDTCSR = _BV(WDCE) | _BV(WDE);
  WDTCSR = _BV(WDIE) | _BV(WDE) | _BV(WDP0);
  interrupts();
}

ISR(WDT_vect) {
  digitalWrite(kRelayPin, LOW);
  write_dac(controller.centre_codes());
  hang_mark = kHangMark;
  UCSR0B = 0;
  asm volatile("jmp 0");  // On the old bootloader, the watchdog's own reset would loop for ever.
}

// A reply that does not fit is dropped, because waiting for room would block.
void say(const Reply& reply) {
  if (reply.size() <= Serial.availableForWrite()) Serial.write(reply.text(), reply.size());
}

// A byte takes 3.3 ms to write, so each turn of the loop starts at most one.
void save_settings() {
  if (controller.take_unsaved(stored)) saved_bytes = 0;
  if (saved_bytes < kStoredBytes && eeprom_is_ready()) {
    eeprom_update_byte(reinterpret_cast<uint8_t*>(saved_bytes), stored[saved_bytes]);
    saved_bytes++;
  }
}

void setup() {
  eeprom_read_block(stored, 0, kStoredBytes);
  controller.boot(stored, ++boots * 257, hang_mark == kHangMark);
  hang_mark = 0;

  digitalWrite(kDacSelectPin, HIGH);
  pinMode(kDacSelectPin, OUTPUT);
  pinMode(MOSI, OUTPUT);
  pinMode(SCK, OUTPUT);
  write_dac(controller.centre_codes());  // The DAC wakes at 0 V.

  digitalWrite(kRelayPin, LOW);
  pinMode(kRelayPin, OUTPUT);
  pinMode(kStopLoopPin, INPUT_PULLUP);
  start_watchdog();
  Serial.begin(115200);
  say(controller.banner());
}

void loop() {
  const uint32_t now_ms = millis();
  controller.tick(now_ms, digitalRead(kStopLoopPin) == LOW);
  if (Serial.available()) say(controller.receive(Serial.read()));

  const bool relay_changes = controller.relay_closed() != relay_closed;
  if (relay_changes || now_ms - written_ms >= kTickMs) {
    write_dac(controller.codes());
    written_ms = now_ms;
    wdt_reset();  // Fed here, it also notices a clock that has stopped.
  }
  if (relay_changes) {
    relay_closed = !relay_closed;
    digitalWrite(kRelayPin, relay_closed);
  }
  save_settings();
}
