#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace qentropy {
namespace detail {

// Zeroes memory. The barrier keeps the compiler from dropping a store that nothing reads.
inline void wipe(void* data, size_t size) {
  memset(data, 0, size);
  __asm__ __volatile__("" : : "r"(data) : "memory");
}

// A hash leaves its working words, which give away its key and its result, below its caller's
// frame. Call this from there.
template <size_t Words>
__attribute__((noinline)) void wipeStack() {
  uintptr_t frames[Words];
  wipe(frames, sizeof frames);
}

// A byte array that is wiped when it goes out of scope.
template <size_t Size>
struct Secret {
  Secret() = default;
  Secret(const Secret&) = delete;
  Secret& operator=(const Secret&) = delete;
  ~Secret() { wipe(bytes, Size); }

  static constexpr size_t size() { return Size; }

  unsigned char bytes[Size];
};

}  // namespace detail
}  // namespace qentropy
