// A line of text for the Pi, built without the heap or printf.
#pragma once
#include <stdint.h>

#include "checksum.h"

constexpr uint8_t kSealBytes = 5;

// A star and the text's CRC in hex.
inline void write_seal(const char* text, uint8_t size, char* seal) {
  const uint16_t crc = checksum(text, size);
  *seal++ = '*';
  for (int8_t shift = 12; shift >= 0; shift -= 4) *seal++ = "0123456789ABCDEF"[crc >> shift & 15];
}

class Reply {
 public:
  const char* text() const { return text_; }
  uint8_t size() const { return size_; }

  Reply& word(const char* word) {
    if (size_ != 0) text_[size_++] = ' ';
    while (*word) text_[size_++] = *word++;
    return *this;
  }

  Reply& number(uint16_t value) {
    char digits[6] = {};
    char* first = digits + 5;
    do {
      *--first = '0' + value % 10;
      value /= 10;
    } while (value != 0);
    return word(first);
  }

  Reply& seal() {
    write_seal(text_, size_, text_ + size_);
    size_ += kSealBytes;
    return *this;
  }

  Reply& end() {
    text_[size_++] = '\r';
    text_[size_++] = '\n';
    return *this;
  }

 private:
  char text_[56];  // The longest reply has 54 bytes.
  uint8_t size_ = 0;
};
