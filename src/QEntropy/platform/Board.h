// All that the library asks of the chip, apart from its network and its locks.
#pragma once

#include "../pool/SeedStore.h"

namespace qentropy {
namespace detail {
namespace board {

Millis now();

// Lets other tasks run, the idle task that feeds the watchdog among them.
void pause();

// Whether the hardware generator has its noise source. Without it, the output is pseudo-random.
bool trngTrusted();
void trng(void* out, size_t size);

// Differs between chips, and is no secret.
uint64_t chipId();

Storage& storage();
SleepMemory& sleepMemory();

[[noreturn]] void halt(const char* reason);

}  // namespace board
}  // namespace detail
}  // namespace qentropy
