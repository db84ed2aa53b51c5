#pragma once

#include <stdint.h>

namespace qentropy {
namespace detail {

// Milliseconds since boot. Unlike millis(), this does not wrap in a device's life.
using Millis = uint64_t;

enum class Pace : uint8_t { Blocking, Background };

// A time limit for work that is polled. In the background, a gap between polls counts for half a
// second at most: a sketch that calls loop() rarely gives the network few turns.
class Deadline {
 public:
  void start(uint32_t limitMs, Pace pace, Millis now) {
    leftMs_ = limitMs;
    maxGapMs_ = pace == Pace::Background ? 500 : limitMs;
    last_ = now;
  }

  bool passed(Millis now) {
    const uint32_t gap = now - last_ < maxGapMs_ ? static_cast<uint32_t>(now - last_) : maxGapMs_;
    leftMs_ = gap < leftMs_ ? leftMs_ - gap : 0;
    last_ = now;
    return leftMs_ == 0;
  }

 private:
  Millis last_ = 0;
  uint32_t leftMs_ = 0;
  uint32_t maxGapMs_ = 0;
};

// A retransmission timer with exponential back-off (RFC 7252, 4.2; RFC 9147, 5.8.2).
//
// A period under a second is a LAN's, where silence means loss more often than congestion. After
// the first, each such period is used eight times, which leaves 15 tries in 8 s from 200 ms.
//
// A period starts at the first expired() after it is set, not at once: the time that a caller holds
// is stale by then if it has just spent a tenth of a second on a handshake.
class RetransmitTimer {
 public:
  static constexpr uint32_t ShortMs = 1000;

  void start(uint32_t initialMs) {
    periodMs_ = initialMs;
    expiries_ = 0;
    running_ = false;
  }

  bool expired(Millis now) {
    if (!running_) due_ = now + periodMs_;
    running_ = true;
    if (now < due_) return false;
    if (periodMs_ < ShortMs ? expiries_ % 8 == 0 : periodMs_ < LongMs) periodMs_ *= 2;
    expiries_++;
    running_ = false;
    return true;
  }

  uint32_t expiries() const { return expiries_; }

 private:
  static constexpr uint32_t LongMs = 60000;  // RFC 9147's bound

  Millis due_ = 0;
  uint32_t periodMs_ = 0;
  uint32_t expiries_ = 0;
  bool running_ = false;
};

}  // namespace detail
}  // namespace qentropy
