#include "Values.h"

#include "../pool/Range.h"

namespace qentropy {
namespace detail {
namespace {

// A character that stands twice would be twice as likely, and a byte of UTF-8 is no character.
bool fair(const char* alphabet) {
  for (const char* at = alphabet; *at != '\0'; at++) {
    if (static_cast<unsigned char>(*at) > 0x7F || strchr(at + 1, *at) != nullptr) return false;
  }
  return strlen(alphabet) >= 2;
}

}  // namespace

void Values::fail(Status status) {
  const Handler handler = handler_;
  if (handler == nullptr) return board_.halt(status.c_str());
  handler(status);
  board_.pause();
}

template <typename Word>
Word Values::drawOrFail() {
  for (;;) {
    Word word = 0;
    const Status status = reservoir_.draw(&word, sizeof word);
    if (status.ok()) return word;
    fail(status);
  }
}

uint32_t Values::number() { return drawOrFail<uint32_t>(); }

uint64_t Values::between(Integer low, Integer bound) {
  if (!(low < bound)) return low.bits;
  // No type can tell more than 2^64 numbers apart.
  while (low.negative && !bound.negative && bound.bits > low.bits) fail(Status::BadArgument);
  const uint64_t width = bound.bits - low.bits;
  if (width - 1 <= UINT32_MAX) {
    return low.bits + uniformBelow(static_cast<uint32_t>(width), [this] { return number(); });
  }
  return low.bits + uniformBelow(width, [this] { return drawOrFail<uint64_t>(); });
}

// A float has 24 bits. With more, rounding would favour some values and could give 1.
float Values::fraction() { return static_cast<float>(number() >> 8) / (1 << 24); }

// RFC 9562, 5.4.
Status Values::uuid(char* out, size_t capacity) {
  static const char Pattern[UuidSize] = "xxxxxxxx-xxxx-4xxx-vxxx-xxxxxxxxxxxx";
  if (out == nullptr) return Status::BadArgument;
  wipe(out, capacity);
  if (capacity < UuidSize) return Status::BadArgument;
  const Status status = reservoir_.draw(out, UuidSize - 1);
  for (size_t i = 0; status.ok() && i < UuidSize - 1; i++) {
    const int digit = Pattern[i] == 'v' ? 8 | (out[i] & 3) : out[i] & 15;
    out[i] = Pattern[i] == 'x' || Pattern[i] == 'v' ? "0123456789abcdef"[digit] : Pattern[i];
  }
  return status;
}

Status Values::token(char* out, size_t capacity, const char* alphabet) {
  if (out == nullptr) return Status::BadArgument;
  wipe(out, capacity);
  if (capacity < 2 || alphabet == nullptr) return Status::BadArgument;
  if (!fair(alphabet)) return Status::BadAlphabet;

  Status status;
  const auto next = [&] {
    uint8_t byte = 0;  // which ends the search if the draw fails
    status = reservoir_.draw(&byte, 1);
    return byte;
  };
  const auto count = static_cast<uint8_t>(strlen(alphabet));
  for (size_t i = 0; status.ok() && i < capacity - 1; i++)
    out[i] = alphabet[uniformBelow(count, next)];
  if (!status.ok()) wipe(out, capacity);
  return status;
}

}  // namespace detail
}  // namespace qentropy
