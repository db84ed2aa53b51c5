#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

namespace qentropy {
namespace detail {

// Reads big-endian fields. A read past the end gives zero or null and makes ok() false for good.
class Reader {
 public:
  Reader(const uint8_t* data, size_t size) : next_(data), left_(size) {}

  bool ok() const { return ok_; }
  size_t left() const { return left_; }

  const uint8_t* pull(size_t size) {
    if (size > left_) {
      ok_ = false;
      left_ = 0;
      return nullptr;
    }
    const uint8_t* start = next_;
    next_ += size;
    left_ -= size;
    return start;
  }

  uint32_t pullNumber(size_t size) {
    const uint8_t* bytes = pull(size);
    uint32_t value = 0;
    for (size_t i = 0; bytes != nullptr && i < size; i++) value = value << 8 | bytes[i];
    return value;
  }

 private:
  const uint8_t* next_;
  size_t left_;
  bool ok_ = true;
};

// Writes big-endian fields. After a write that does not fit, size() is zero.
class Writer {
 public:
  Writer(uint8_t* data, size_t capacity) : data_(data), capacity_(capacity) {}

  size_t size() const { return ok_ ? size_ : 0; }

  void push(const void* bytes, size_t size) {
    ok_ = ok_ && size <= capacity_ - size_;
    if (!ok_) return;
    memcpy(data_ + size_, bytes, size);
    size_ += size;
  }

  void pushNumber(uint32_t value, size_t size) {
    while (size-- > 0) {
      const uint8_t byte = static_cast<uint8_t>(value >> (8 * size));
      push(&byte, 1);
    }
  }

 private:
  uint8_t* data_;
  size_t capacity_;
  size_t size_ = 0;
  bool ok_ = true;
};

}  // namespace detail
}  // namespace qentropy
