#pragma once

#include <stddef.h>
#include <stdint.h>

namespace qentropy {
namespace detail {

// A view of characters that someone else owns.
struct Text {
  const char* data;
  size_t size;

  bool empty() const { return size == 0; }
  bool operator==(const char* other) const;

  // Removes and returns what stands before the first separator, or everything if there is none.
  Text split(char separator);

  // Copies with a terminating zero; false if it does not fit.
  bool copyTo(char* out, size_t capacity) const;

  // False unless the text is one to eight digits of the base, which is 16 at most.
  bool toNumber(uint32_t base, uint32_t& value) const;

  // Base64url without padding (RFC 4648, 5). False unless it decodes to exactly `outSize` bytes.
  size_t decodedSize() const { return size * 3 / 4; }
  bool decode(uint8_t* out, size_t outSize) const;
};

}  // namespace detail
}  // namespace qentropy
