#pragma once

#include <stdint.h>

namespace rv32 {

inline uint32_t instructions() {
  uint32_t count = 0;
  __asm__ __volatile__("csrr %0, minstret" : "=r"(count) : : "memory");
  return count;
}

void startMeter();
void stopMeter(const char* name, bool succeeded);

// Reports the instructions, peak heap and stack of `work`, which returns whether it succeeded. The
// host adds what went over the link meanwhile. The heap counts from boot, the stack from main().
template <typename Work>
void measure(const char* name, Work work) {
  startMeter();
  const bool succeeded = work();
  stopMeter(name, succeeded);
}

}  // namespace rv32
