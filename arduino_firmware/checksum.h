#pragma once
#include <stdint.h>

// CRC-16/CCITT-FALSE, which Python has as binascii.crc_hqx(data, 0xFFFF).
inline uint16_t checksum(const void* data, uint8_t size) {
  const uint8_t* bytes = static_cast<const uint8_t*>(data);
  uint16_t crc = 0xFFFF;
  while (size--) {
    crc ^= static_cast<uint16_t>(*bytes++) << 8;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}
