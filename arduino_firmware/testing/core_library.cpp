// The firmware's core as a shared library, for tests written in Python.
#include <string.h>

#include "controller.h"

extern "C" {

Controller* core_boot(const uint8_t* stored, uint16_t token, bool after_hang) {
  Controller* core = new Controller;
  core->boot(stored, token, after_hang);
  return core;
}

void core_free(Controller* core) { delete core; }
void core_tick(Controller* core, uint32_t now_ms, bool loop_closed) { core->tick(now_ms, loop_closed); }
int core_relay_closed(Controller* core) { return core->relay_closed(); }
int core_take_unsaved(Controller* core, uint8_t* stored) { return core->take_unsaved(stored); }
void core_codes(Controller* core, Codes* codes) { *codes = core->codes(); }
void core_centre_codes(Controller* core, Codes* codes) { *codes = core->centre_codes(); }

void core_banner(Controller* core, char* text) {
  const Reply reply = core->banner();
  memcpy(text, reply.text(), reply.size());
}

void core_receive(Controller* core, const char* bytes, int size, char* replies) {
  while (size--) {
    const Reply reply = core->receive(*bytes++);
    memcpy(replies, reply.text(), reply.size());
    replies += reply.size();
  }
}
}
