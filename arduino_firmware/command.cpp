#include "command.h"

#include "reply.h"

namespace {

// Each method takes what it names from the front of the text, and says whether it was there.
class Reader {
 public:
  Reader(const char* begin, const char* end) : at_(begin), end_(end) {}

  bool done() const { return at_ == end_; }

  bool word(const char* text) {
    const char* at = at_;
    while (*text) {
      if (at == end_ || *at++ != *text++) return false;
    }
    at_ = at;
    return true;
  }

  bool spaces() {
    if (!word(" ")) return false;
    while (word(" ")) {
    }
    return true;
  }

  bool number(uint16_t& result, uint8_t max_digits) {
    uint32_t value = 0;
    uint8_t digits = 0;
    for (; digits < max_digits && at_digit(); digits++) value = value * 10 + digit();
    result = value;
    return digits > 0 && value <= 0xFFFF;
  }

  // A decimal within ±1, as thousandths. Later digits count only towards the range.
  bool axis(int16_t& milli) {
    const bool negative = word("-");
    if (!negative) word("+");
    bool any = at_digit();
    while (word("0")) {
    }
    milli = word("1") ? 1000 : 0;
    if (word(".")) {
      for (uint8_t weight = 100; at_digit(); weight /= 10) {
        any = true;
        const uint8_t value = digit();
        if (value != 0 && milli == 1000) return false;
        milli += value * weight;
      }
    }
    if (negative) milli = -milli;
    return any;
  }

 private:
  bool at_digit() const { return at_ != end_ && *at_ >= '0' && *at_ <= '9'; }
  uint8_t digit() { return *at_++ - '0'; }

  const char* at_;
  const char* end_;
};

bool read_settings(Reader& text, Settings& s) {
  return text.number(s.centre, 3) && text.word(" ") && text.number(s.span, 3) && text.word(" ") &&
         text.number(s.invert_x, 1) && text.word(" ") && text.number(s.invert_y, 1) && text.word(" ") &&
         text.number(s.ramp_milli_per_s, 4) && valid(s);
}

Verb read_verb(Reader& text, Command& command) {
  if (text.word("STOP")) return Verb::kStop;
  if (text.word("X")) {
    const bool whole = text.axis(command.x_milli) && text.spaces() && text.word("Y") && text.axis(command.y_milli);
    return whole ? Verb::kStick : Verb::kMalformed;
  }
  if (!command.checked) return text.word("ARM") ? Verb::kArm : Verb::kMalformed;
  if (text.word("ARM ")) return text.number(command.token, 5) ? Verb::kArm : Verb::kMalformed;
  if (text.word("SET ")) return read_settings(text, command.settings) ? Verb::kSet : Verb::kMalformed;
  if (text.word("GET")) return Verb::kGet;
  return text.word("STATUS") ? Verb::kStatus : Verb::kMalformed;
}

bool sealed(const char* begin, const char* end) {
  if (end - begin < kSealBytes) return false;
  char expected[kSealBytes + 1] = {};
  write_seal(begin, end - begin - kSealBytes, expected);
  return Reader(end - kSealBytes, end).word(expected);
}

}  // namespace

Command parse(const char* line, uint8_t size) {
  const char* end = line + size;
  while (line != end && *line == ' ') line++;
  while (line != end && end[-1] == ' ') end--;

  Command command = {};
  command.checked = sealed(line, end);
  Reader text(line, command.checked ? end - kSealBytes : end);
  if (command.checked && !(text.word("@") && text.number(command.seq, 5) && text.word(" "))) return command;
  const Verb verb = read_verb(text, command);
  if (text.done()) command.verb = verb;
  return command;
}
