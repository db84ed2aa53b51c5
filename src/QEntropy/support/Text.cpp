#include "Text.h"

#include <string.h>

namespace qentropy {
namespace detail {
namespace {

constexpr uint32_t NotADigit = 64;

uint32_t base64Digit(char c) {
  if (c >= 'A' && c <= 'Z') return c - 'A';
  if (c >= 'a' && c <= 'z') return c - 'a' + 26;
  if (c >= '0' && c <= '9') return c - '0' + 52;
  if (c == '-') return 62;
  return c == '_' ? 63 : NotADigit;
}

uint32_t hexDigit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return c >= 'a' && c <= 'f' ? c - 'a' + 10 : NotADigit;
}

}  // namespace

bool Text::operator==(const char* other) const {
  return size == strlen(other) && (size == 0 || memcmp(data, other, size) == 0);
}

Text Text::split(char separator) {
  size_t length = 0;
  while (length < size && data[length] != separator) length++;
  const Text head = {data, length};
  if (length < size) length++;
  data += length;
  size -= length;
  return head;
}

bool Text::copyTo(char* out, size_t capacity) const {
  if (size >= capacity) return false;
  if (size > 0) memcpy(out, data, size);
  out[size] = '\0';
  return true;
}

bool Text::toNumber(uint32_t base, uint32_t& value) const {
  value = 0;
  if (size == 0 || size > 8) return false;
  for (size_t i = 0; i < size; i++) {
    const uint32_t digit = hexDigit(data[i]);
    if (digit >= base) return false;
    value = value * base + digit;
  }
  return true;
}

bool Text::decode(uint8_t* out, size_t outSize) const {
  if (size % 4 == 1 || decodedSize() != outSize) return false;
  uint32_t bits = 0;
  unsigned count = 0;
  for (size_t i = 0; i < size; i++) {
    const uint32_t digit = base64Digit(data[i]);
    if (digit == NotADigit) return false;
    bits = bits << 6 | digit;
    count += 6;
    if (count >= 8) {
      count -= 8;
      *out++ = static_cast<uint8_t>(bits >> count);
    }
  }
  return true;
}

}  // namespace detail
}  // namespace qentropy
