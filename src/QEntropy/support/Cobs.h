#pragma once

#include <stddef.h>
#include <stdint.h>

namespace qentropy {
namespace detail {

constexpr size_t cobsOverhead(size_t size) { return size / 254 + 1; }

// Consistent overhead byte stuffing, which leaves no zero. Gives the encoded size. `data` may lie
// in the same buffer, if it starts at least cobsOverhead() bytes after `out`.
inline size_t encodeCobs(const uint8_t* data, size_t size, uint8_t* out) {
  size_t codeAt = 0;
  size_t end = 1;
  for (size_t i = 0; i < size; i++) {
    const uint8_t byte = data[i];
    if (byte != 0) out[end++] = byte;
    if (byte == 0 || (end - codeAt == 255 && i + 1 < size)) {
      out[codeAt] = static_cast<uint8_t>(end - codeAt);
      codeAt = end++;
    }
  }
  out[codeAt] = static_cast<uint8_t>(end - codeAt);
  return end;
}

}  // namespace detail
}  // namespace qentropy
