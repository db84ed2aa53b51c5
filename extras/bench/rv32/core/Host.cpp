#include "Host.h"

#include <Arduino.h>

extern "C" {
#include <semihost.h>
}

namespace rv32 {
namespace {

int requests = -1;
int replies = -1;

// QEMU is given the two pipes' paths as its semihosting command line.
__attribute__((constructor(101))) void connect() {
  char paths[64];
  if (sys_semihost_get_cmdline(paths, sizeof paths) != 0) abort();
  char* second = strchr(paths, ' ');
  *second++ = '\0';
  requests = sys_semihost_open(paths, SH_OPEN_W_B);
  replies = sys_semihost_open(second, SH_OPEN_R_B);
  if (requests < 0 || replies < 0) abort();
}

// Semihosting returns the number of bytes that it did not move.
void receive(void* out, size_t size) {
  for (size_t left = size; left > 0;) {
    const size_t rest = sys_semihost_read(replies, static_cast<char*>(out) + size - left, left);
    if (rest >= left) abort();
    left = rest;
  }
}

}  // namespace

void tell(Call call, uint32_t argument, const void* data, size_t size) {
  const uint32_t header[] = {static_cast<uint32_t>(call), argument, millis(), size};
  if (sys_semihost_write(requests, header, sizeof header) != 0) abort();
  if (size > 0 && sys_semihost_write(requests, data, size) != 0) abort();
}

size_t ask(Call call, uint32_t argument, void* out, size_t capacity) {
  tell(call, argument);
  uint32_t size = 0;
  receive(&size, sizeof size);
  if (size > capacity) abort();
  receive(out, size);
  return size;
}

}  // namespace rv32
