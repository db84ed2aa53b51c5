#pragma once

#include <stddef.h>

#include "../support/Time.h"

namespace qentropy {
namespace detail {

// How old the latest 256 direct bits are. If they came in several replies, the first one counts.
class DirectAge {
 public:
  static constexpr size_t EnoughBytes = 32;

  void note(size_t size, Millis now) {
    if (pending_ == 0 || size >= EnoughBytes) pendingSince_ = now;
    pending_ += size;
    if (pending_ < EnoughBytes) return;
    pending_ = 0;
    latest_ = pendingSince_;
    any_ = true;
  }

  bool within(uint32_t maxAgeMs, Millis now) const { return any_ && now - latest_ <= maxAgeMs; }

 private:
  Millis latest_ = 0;
  Millis pendingSince_ = 0;
  size_t pending_ = 0;
  bool any_ = false;
};

}  // namespace detail
}  // namespace qentropy
