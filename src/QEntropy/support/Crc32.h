#pragma once

#include <stddef.h>
#include <stdint.h>

namespace qentropy {
namespace detail {

// zlib's CRC-32. It finds accidents, not forgeries. It has no table, so that its timing does not
// depend on the secrets that it covers.
inline uint32_t crc32(const void* data, size_t size) {
  const uint8_t* bytes = static_cast<const uint8_t*>(data);
  uint32_t crc = 0xFFFFFFFF;
  for (size_t i = 0; i < size; i++) {
    crc ^= bytes[i];
    for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (0xEDB88320 & (0 - (crc & 1)));
  }
  return ~crc;
}

}  // namespace detail
}  // namespace qentropy
