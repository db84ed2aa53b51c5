#include "Schedule.h"

namespace qentropy {
namespace detail {

bool Schedule::due(Millis now, uint64_t drawn) const {
  if (now < progress_.notBefore) return false;
  return !progress_.settled || (bytesDrawn_ > 0 && drawn - progress_.drawnThen >= bytesDrawn_) ||
         elapsed(now, intervalMs_) || elapsed(now, freshnessMs_ - freshnessMs_ / 2);
}

// Up to an eighth early, never late.
bool Schedule::elapsed(Millis now, uint32_t periodMs) const {
  return periodMs > 0 &&
         now - progress_.lastSuccess >= periodMs - progress_.noise % (periodMs / 8 + 1);
}

void Schedule::succeeded(Millis now, uint64_t drawn, uint32_t noise) {
  backoffMs_ = 0;
  progress_ = {0, now, drawn, noise, true};
}

void Schedule::failed(Millis now, uint32_t retryAfterSeconds, uint32_t noise) {
  backoffMs_ = backoffMs_ == 0 ? uint32_t{FirstBackoffMs} : 2 * backoffMs_;
  if (backoffMs_ > MaxBackoffMs) backoffMs_ = MaxBackoffMs;
  if (retryAfterSeconds > MaxRetryAfterSeconds) retryAfterSeconds = MaxRetryAfterSeconds;
  const uint32_t waitMs =
      1000 * retryAfterSeconds > backoffMs_ ? 1000 * retryAfterSeconds : backoffMs_;
  progress_.notBefore = now + waitMs + noise % (waitMs / 2);
  owe();
}

void Schedule::restart() {
  progress_ = Progress();
  backoffMs_ = 0;
}

}  // namespace detail
}  // namespace qentropy
