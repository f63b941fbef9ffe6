// Every safety rule of the firmware. It sees only bytes, the stop loop and a clock, so it also runs on a PC.
#pragma once
#include <stdint.h>

#include "command.h"
#include "reply.h"
#include "settings.h"

struct Codes {
  uint8_t channel[4];  // outputs A to D: +X, -X, +Y, -Y
};

class Controller {
 public:
  // `token` should differ from boot to boot, so that an ARM from before a reset is refused.
  void boot(const uint8_t* stored, uint16_t token, bool after_hang);
  void tick(uint32_t now_ms, bool loop_closed);
  // The reply is empty until a line ends.
  Reply receive(char byte);

  Reply banner() const;
  Codes codes() const;
  Codes centre_codes() const;
  bool relay_closed() const { return state_ == State::kDriving || state_ == State::kStopping; }
  // Fills `stored` once after each change of the settings.
  bool take_unsaved(uint8_t* stored);

 private:
  enum class State : uint8_t { kIdle, kArmed, kDriving, kStopping };
  enum class Fault : uint8_t { kNone, kTimeout, kLoop, kHang };

  struct Axis {
    int32_t micro = 0;  // Millionths of full deflection, so that each millisecond moves a whole number.
    int32_t target_micro = 0;
    void step(int32_t reach);
  };

  bool armed() const { return state_ == State::kArmed || state_ == State::kDriving; }
  bool blocked() const { return !loop_closed_ || !settings_sound_; }
  bool centred() const { return x_.micro == 0 && y_.micro == 0; }
  int8_t offset(const Axis& axis, bool invert) const;
  const char* state_name() const;
  const char* fault_name() const;

  void step_one_ms();
  bool arm(uint16_t timeout_ms);
  bool steer(const Command& command, uint16_t timeout_ms);
  void disarm();
  bool obey_plain(const Command& command);
  void obey_checked(const Command& command);
  void report(const Command& command, Reply& reply) const;

  Settings settings_ = {};
  bool settings_sound_ = false;
  bool unsaved_ = false;
  bool loop_closed_ = true;
  bool checked_only_ = false;
  State state_ = State::kIdle;
  Fault fault_ = Fault::kNone;
  Axis x_, y_;
  uint32_t clock_ms_ = 0;
  uint16_t remaining_ms_ = 0;
  uint16_t token_ = 0;
  uint16_t seq_ = 0;
  char line_[kMaxLineBytes];
  uint8_t line_size_ = 0;
  bool overlong_ = false;
};
