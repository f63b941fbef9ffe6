// An ATmega328P under simavr, wired to a MAX534, a relay and a stop loop, as a shared library for tests in Python.
#include <stdlib.h>
#include <string.h>

#include <algorithm>
#include <deque>
#include <string>
#include <vector>

extern "C" {
#include <simavr/avr_eeprom.h>
#include <simavr/avr_extint.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_spi.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <simavr/sim_hex.h>
}

constexpr int kCyclesPerUs = 16;
constexpr int kSpcr = 0x4C, kMcusr = 0x54, kDdrd = 0x2A, kPortd = 0x2B, kWdtcsr = 0x60, kWdie = 0x40;

// What the chair's wires show, logged at each update of the DAC and each move of the relay.
struct Sample {
  uint64_t at_us;
  uint8_t codes[4];
  uint8_t relay_closed;
  uint8_t spi_control;
};

struct Nano {
  avr_t* avr;
  std::deque<uint8_t> to_chip;
  std::string from_chip;
  bool uart_full = false;
  bool selected = false;
  uint16_t shifted = 0;
  uint8_t loaded[4] = {};
  Sample now = {};
  std::vector<Sample> samples;

  avr_irq_t* irq(uint32_t device, int number) { return avr_io_getirq(avr, device, number); }

  void log() {
    now.at_us = avr->cycle / kCyclesPerUs;
    now.spi_control = avr->data[kSpcr];
    samples.push_back(now);
  }

  void on_uart(uint32_t byte) { from_chip.push_back(byte); }
  void on_uart_room(uint32_t) { uart_full = false; }
  void on_uart_full(uint32_t) { uart_full = true; }

  void on_spi(uint32_t byte) {
    if (selected) shifted = shifted << 8 | byte;
  }

  void on_select(uint32_t high) {
    const int control = shifted >> 8 & 3;
    if (high && selected && control & 1) loaded[shifted >> 10 & 3] = shifted;
    if (high && selected && control == 3) {
      memcpy(now.codes, loaded, 4);
      log();
    }
    selected = !high;
  }

  template <void (Nano::*handler)(uint32_t)>
  void listen(uint32_t device, int number) {
    auto call = [](avr_irq_t*, uint32_t value, void* self) { (static_cast<Nano*>(self)->*handler)(value); };
    avr_irq_register_notify(irq(device, number), call, this);
  }
};

static void load_hex(avr_t* avr, const char* path) {
  uint32_t size, start;
  uint8_t* image = read_ihex_file(path, &size, &start);
  // Debian's Optiboot overruns the flash. Its jumps are relative, so it runs from a little lower.
  start = std::min(start, (avr->flashend + 1 - size) & ~1u);
  memcpy(avr->flash + start, image, size);
  free(image);
  avr->pc = avr->reset_pc = start;
  avr->data[kMcusr] = 2;  // The reset pin, as when the port is opened.
}

extern "C" {

// `path` is the sketch's ELF, or a bootloader's hex file.
Nano* nano_open(const char* path) {
  avr_global_logger_set([](avr_t*, int, const char*, va_list) {});
  Nano* nano = new Nano;
  avr_t* avr = nano->avr = avr_make_mcu_by_name("atmega328p");
  avr_init(avr);
  if (strstr(path, ".hex")) {
    load_hex(avr, path);
  } else {
    elf_firmware_t firmware = {};
    elf_read_firmware(path, &firmware);
    avr_load_firmware(avr, &firmware);
  }
  avr->frequency = kCyclesPerUs * 1000000;
  avr->codeend = avr->flashend;
  avr_extint_set_strict_lvl_trig(avr, 0, 0);  // D2 is also INT0, which simavr would poll on every cycle while low.

  const uint32_t uart = AVR_IOCTL_UART_GETIRQ('0');
  uint32_t no_console_and_no_sleep = 0;
  avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console_and_no_sleep);
  nano->listen<&Nano::on_uart>(uart, UART_IRQ_OUTPUT);
  nano->listen<&Nano::on_uart_room>(uart, UART_IRQ_OUT_XON);
  nano->listen<&Nano::on_uart_full>(uart, UART_IRQ_OUT_XOFF);
  nano->listen<&Nano::on_spi>(AVR_IOCTL_SPI_GETIRQ(0), SPI_IRQ_OUTPUT);
  nano->listen<&Nano::on_select>(AVR_IOCTL_IOPORT_GETIRQ('B'), 2);
  return nano;
}

void nano_run_until(Nano* nano, uint64_t at_us) {
  avr_t* avr = nano->avr;
  avr_irq_t* input = nano->irq(AVR_IOCTL_UART_GETIRQ('0'), UART_IRQ_INPUT);
  while (avr->cycle < at_us * kCyclesPerUs) {
    for (; !nano->uart_full && !nano->to_chip.empty(); nano->to_chip.pop_front()) {
      avr_raise_irq(input, nano->to_chip.front());
    }
    if (avr_run(avr) == cpu_Crashed) return;
    const bool relay_closed = avr->data[kDdrd] & avr->data[kPortd] & 0x80;  // A floating pin is pulled down.
    if (relay_closed != nano->now.relay_closed) {
      nano->now.relay_closed = relay_closed;
      nano->log();
    }
  }
}

void nano_write(Nano* nano, const uint8_t* bytes, int size) {
  nano->to_chip.insert(nano->to_chip.end(), bytes, bytes + size);
}

int nano_read(Nano* nano, char* bytes, int room) {
  const int size = nano->from_chip.copy(bytes, room);
  nano->from_chip.erase(0, size);
  return size;
}

int nano_take_samples(Nano* nano, Sample* samples, int room) {
  const int count = std::min<int>(room, nano->samples.size());
  std::copy_n(nano->samples.begin(), count, samples);
  nano->samples.erase(nano->samples.begin(), nano->samples.begin() + count);
  return count;
}

// Open, the pin is high only if the sketch has switched its pull-up on.
void nano_set_stop_loop(Nano* nano, bool closed) {
  avr_ioport_external_t wire = {};
  wire.name = 'D';
  wire.mask = closed ? 1 << 2 : 0;
  avr_ioctl(nano->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL('D'), &wire);
  avr_raise_irq(nano->irq(AVR_IOCTL_IOPORT_GETIRQ('D'), 2), !closed && nano->avr->data[kPortd] & 1 << 2);
}

void nano_eeprom(Nano* nano, uint8_t* bytes, uint32_t size, bool write) {
  avr_eeprom_desc_t block = {bytes, 0, size};
  avr_ioctl(nano->avr, write ? AVR_IOCTL_EEPROM_SET : AVR_IOCTL_EEPROM_GET, &block);
}

void nano_reset(Nano* nano) {
  avr_reset(nano->avr);
  nano->avr->data[kMcusr] = 2;
  nano->uart_full = false;
}

// Sends the program into a jump to itself, in unused flash.
void nano_hang(Nano* nano, bool interrupts) {
  avr_t* avr = nano->avr;
  while (!avr->sreg[S_I]) avr_run(avr);
  avr->pc = 0x7000;
  avr->flash[avr->pc] = 0xFF;
  avr->flash[avr->pc + 1] = 0xCF;
  avr->sreg[S_I] = interrupts;
  // The chip resets at the second time-out if the interrupt has not run. simavr would wait for it for ever.
  if (!interrupts) avr->data[kWdtcsr] &= ~kWdie;
}
}
