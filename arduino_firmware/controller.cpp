#include "controller.h"

constexpr uint16_t kPlainFirstStickMs = 10000;
constexpr uint16_t kPlainTimeoutMs = 500;
constexpr uint16_t kCheckedTimeoutMs = 200;
constexpr int32_t kFullMicro = 1000000;
constexpr char kVersion[] = "V1";

void Controller::boot(const uint8_t* stored, uint16_t token, bool after_hang) {
  settings_sound_ = decode(stored, settings_);
  token_ = token;
  if (after_hang) fault_ = Fault::kHang;
}

void Controller::tick(uint32_t now_ms, bool loop_closed) {
  for (; clock_ms_ != now_ms; clock_ms_++) step_one_ms();
  if (loop_closed_ && !loop_closed) {
    x_.micro = 0;
    y_.micro = 0;
    disarm();
    fault_ = Fault::kLoop;
  }
  loop_closed_ = loop_closed;
}

void Controller::step_one_ms() {
  x_.step(settings_.ramp_milli_per_s);
  y_.step(settings_.ramp_milli_per_s);
  if (state_ == State::kStopping && centred()) state_ = State::kIdle;
  if (armed() && --remaining_ms_ == 0) {
    disarm();
    fault_ = Fault::kTimeout;
  }
}

void Controller::Axis::step(int32_t reach) {
  const int32_t gap = target_micro - micro;
  micro += gap > reach ? reach : gap < -reach ? -reach : gap;
}

bool Controller::arm(uint16_t timeout_ms) {
  if (blocked() || relay_closed()) return false;
  state_ = State::kArmed;
  fault_ = Fault::kNone;
  remaining_ms_ = timeout_ms;
  return true;
}

bool Controller::steer(const Command& command, uint16_t timeout_ms) {
  if (!armed()) return false;
  state_ = State::kDriving;
  x_.target_micro = static_cast<int32_t>(command.x_milli) * 1000;
  y_.target_micro = static_cast<int32_t>(command.y_milli) * 1000;
  remaining_ms_ = timeout_ms;
  return true;
}

void Controller::disarm() {
  x_.target_micro = 0;
  y_.target_micro = 0;
  state_ = centred() ? State::kIdle : State::kStopping;
  token_++;
}

Reply Controller::receive(char byte) {
  Reply reply;
  if (byte != '\r' && byte != '\n') {
    overlong_ = line_size_ == kMaxLineBytes;
    if (!overlong_) line_[line_size_++] = byte >= 'a' && byte <= 'z' ? byte - 'a' + 'A' : byte;
    return reply;
  }
  if (line_size_ == 0) return reply;
  const Command command = parse(line_, line_size_);
  line_size_ = 0;
  if (overlong_ || command.verb == Verb::kMalformed) {
    reply.word("BAD LINE");
  } else if (command.checked) {
    obey_checked(command);
    report(command, reply);
  } else {
    reply.word(obey_plain(command) ? "OK" : "REFUSED");
    reply.word(state_name()).word(fault_name());
  }
  return reply.end();
}

bool Controller::obey_plain(const Command& command) {
  if (command.verb == Verb::kStop) {
    disarm();
    return true;
  }
  if (checked_only_) return false;
  return command.verb == Verb::kArm ? arm(kPlainFirstStickMs) : steer(command, kPlainTimeoutMs);
}

void Controller::obey_checked(const Command& command) {
  // A drive that a plain ARM began is not handed to a client that never quoted the token.
  if (command.verb == Verb::kStop || (armed() && !checked_only_)) disarm();
  checked_only_ = true;
  if (command.verb == Verb::kStick) {
    const bool newer = static_cast<int16_t>(command.seq - seq_) > 0;
    if (newer && steer(command, kCheckedTimeoutMs)) seq_ = command.seq;
  } else if (command.verb == Verb::kArm) {
    if (command.token == token_ && !armed() && arm(kCheckedTimeoutMs)) seq_ = command.seq;
  } else if (command.verb == Verb::kSet && state_ == State::kIdle) {
    settings_ = command.settings;
    settings_sound_ = true;
    unsaved_ = true;
  }
}

bool Controller::take_unsaved(uint8_t* stored) {
  if (!unsaved_) return false;
  encode(settings_, stored);
  unsaved_ = false;
  return true;
}

Codes Controller::codes() const {
  const uint8_t centre = settings_.centre;
  const int8_t x = offset(x_, settings_.invert_x);
  const int8_t y = offset(y_, settings_.invert_y);
  return {{uint8_t(centre + x), uint8_t(centre - x), uint8_t(centre + y), uint8_t(centre - y)}};
}

Codes Controller::centre_codes() const {
  const uint8_t centre = settings_.centre;
  return {{centre, centre, centre, centre}};
}

int8_t Controller::offset(const Axis& axis, bool invert) const {
  const int32_t scaled = (invert ? -axis.micro : axis.micro) * static_cast<int32_t>(settings_.span);
  return (scaled + (scaled < 0 ? -kFullMicro : kFullMicro) / 2) / kFullMicro;
}

Reply Controller::banner() const {
  Reply reply;
  reply.word("WHEELCHAIR-RL").word(kVersion);
  if (fault_ == Fault::kHang) reply.word("HANG");
  return reply.end();
}

void Controller::report(const Command& command, Reply& reply) const {
  reply.word(kVersion).number(command.seq);
  if (command.verb == Verb::kGet || command.verb == Verb::kSet) {
    reply.word("SETTINGS").number(settings_.centre).number(settings_.span);
    reply.number(settings_.invert_x).number(settings_.invert_y).number(settings_.ramp_milli_per_s);
  } else {
    reply.word(state_name());
    const Codes now = codes();
    for (const uint8_t code : now.channel) reply.number(code);
    reply.word(fault_name()).number(token_);
  }
  reply.seal();
}

const char* Controller::state_name() const {
  static const char* const kNames[] = {"IDLE", "ARMED", "DRIVING", "STOPPING"};
  return blocked() ? "BLOCKED" : kNames[static_cast<uint8_t>(state_)];
}

const char* Controller::fault_name() const {
  static const char* const kNames[] = {"NONE", "TIMEOUT", "LOOP", "HANG"};
  if (!loop_closed_) return "LOOP";
  return settings_sound_ ? kNames[static_cast<uint8_t>(fault_)] : "EEPROM";
}
