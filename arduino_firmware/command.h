// From the text of a serial line to what it asks for. docs/firmware.md has the grammar.
#pragma once
#include <stdint.h>

#include "settings.h"

constexpr uint8_t kMaxLineBytes = 48;

enum class Verb : uint8_t { kMalformed, kArm, kStick, kStop, kStatus, kGet, kSet };

struct Command {
  Verb verb;
  bool checked;
  uint16_t seq;
  uint16_t token;
  int16_t x_milli;
  int16_t y_milli;
  Settings settings;
};

// `line` is in upper case, without its ending.
Command parse(const char* line, uint8_t size);
