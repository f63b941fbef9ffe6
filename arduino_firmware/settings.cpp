#include "settings.h"

#include <string.h>

#include "checksum.h"

constexpr uint8_t kStoredFormat = 1;

bool valid(const Settings& s) {
  if (s.span < 1 || s.span > s.centre) return false;
  if (s.centre + s.span > 255) return false;
  if (s.invert_x > 1 || s.invert_y > 1) return false;
  return s.ramp_milli_per_s >= 200 && s.ramp_milli_per_s <= 4000;
}

void encode(const Settings& s, uint8_t* stored) {
  stored[0] = kStoredFormat;
  stored[1] = s.centre;
  stored[2] = s.span;
  stored[3] = s.invert_x;
  stored[4] = s.invert_y;
  stored[5] = s.ramp_milli_per_s >> 8;
  stored[6] = s.ramp_milli_per_s;
  const uint16_t crc = checksum(stored, 7);
  stored[7] = crc >> 8;
  stored[8] = crc;
}

bool decode(const uint8_t* stored, Settings& settings) {
  settings = kThesisSettings;
  uint8_t image[kStoredBytes];
  memset(image, 0xFF, kStoredBytes);
  if (memcmp(stored, image, kStoredBytes) == 0) return true;

  const Settings found = {stored[1], stored[2], stored[3], stored[4], static_cast<uint16_t>(stored[5] << 8 | stored[6])};
  encode(found, image);
  if (memcmp(stored, image, kStoredBytes) != 0 || !valid(found)) return false;
  settings = found;
  return true;
}
