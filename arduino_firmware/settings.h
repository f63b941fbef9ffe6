// One chair's joystick, and its image in EEPROM.
#pragma once
#include <stdint.h>

struct Settings {
  uint16_t centre;
  uint16_t span;
  uint16_t invert_x;
  uint16_t invert_y;
  uint16_t ramp_milli_per_s;
};

constexpr Settings kThesisSettings = {125, 61, 0, 0, 2000};
constexpr uint8_t kStoredBytes = 9;

bool valid(const Settings& settings);
void encode(const Settings& settings, uint8_t* stored);
// A blank image gives the thesis's values. So does a damaged one, which returns false.
bool decode(const uint8_t* stored, Settings& settings);
