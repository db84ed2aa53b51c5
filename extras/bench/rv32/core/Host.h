// Calls to emulator.py, through semihosting. The host's work costs the guest no instructions.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace rv32 {

// emulator.py has the same numbers.
enum class Call : uint32_t { Print, Random, Setting, Open, Send, Receive, Start, Stop, Samples };

void tell(Call call, uint32_t argument, const void* data = nullptr, size_t size = 0);
size_t ask(Call call, uint32_t argument, void* out, size_t capacity);

// What the benchmark passed to this program, by position. Text ends with a zero byte.
inline size_t setting(uint32_t index, void* out, size_t capacity) {
  return ask(Call::Setting, index, out, capacity);
}

}  // namespace rv32
