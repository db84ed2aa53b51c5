#pragma once

#include "../support/Time.h"

namespace qentropy {
namespace detail {

// When loop() refills. `noise` spreads the waits, so that a fleet that lost power together, or was
// refused together, does not come back together.
class Schedule {
 public:
  static constexpr uint32_t FirstBackoffMs = 1000;
  static constexpr uint32_t MaxBackoffMs = 5 * 60 * 1000;
  static constexpr uint32_t MaxRetryAfterSeconds = 24 * 60 * 60;

  // What outlives deep sleep, so it has no initialisers; all zeros mean that a refill is due. The
  // back-off does not: a board's first try after each wake may well come before its Wi-Fi.
  struct Progress {
    Millis notBefore;
    Millis lastSuccess;
    uint64_t drawnThen;
    uint32_t noise;
    bool settled;
  };

  // Times are by a clock that runs through deep sleep.
  explicit Schedule(Progress& progress) : progress_(progress) {}

  // Zero turns either trigger off.
  void setPolicy(uint32_t intervalMs, uint32_t bytesDrawn) {
    intervalMs_ = intervalMs;
    bytesDrawn_ = bytesDrawn;
  }

  // Refills come at least twice in this time, unless it is zero.
  void setFreshness(uint32_t maxAgeMs) { freshnessMs_ = maxAgeMs; }

  // `drawn` is a running total of output bytes.
  bool due(Millis now, uint64_t drawn) const;
  void succeeded(Millis now, uint64_t drawn, uint32_t noise);
  void failed(Millis now, uint32_t retryAfterSeconds, uint32_t noise);
  void owe() { progress_.settled = false; }  // the next refill is due once any back-off is over
  void forgive() { progress_.notBefore = backoffMs_ = 0; }
  void restart();  // it is due at once

 private:
  bool elapsed(Millis now, uint32_t periodMs) const;

  Progress& progress_;
  uint32_t intervalMs_ = 10 * 60 * 1000;
  uint32_t bytesDrawn_ = 64 * 1024;
  uint32_t freshnessMs_ = 0;
  uint32_t backoffMs_ = 0;
};

}  // namespace detail
}  // namespace qentropy
