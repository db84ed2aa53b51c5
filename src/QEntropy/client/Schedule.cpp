#include "Schedule.h"

namespace qentropy {
namespace detail {

bool Schedule::due(Millis now, uint64_t drawn) const {
  if (now < notBefore_) return false;
  return owed_ || (bytesDrawn_ > 0 && drawn - drawnThen_ >= bytesDrawn_) ||
         elapsed(now, intervalMs_) || elapsed(now, freshnessMs_ - freshnessMs_ / 2);
}

// Up to an eighth early, never late.
bool Schedule::elapsed(Millis now, uint32_t periodMs) const {
  return periodMs > 0 && now - lastSuccess_ >= periodMs - noise_ % (periodMs / 8 + 1);
}

void Schedule::succeeded(Millis now, uint64_t drawn, uint32_t noise) {
  restart();
  owed_ = false;
  lastSuccess_ = now;
  drawnThen_ = drawn;
  noise_ = noise;
}

void Schedule::failed(Millis now, uint32_t retryAfterSeconds, uint32_t noise) {
  backoffMs_ = backoffMs_ == 0 ? uint32_t{FirstBackoffMs} : 2 * backoffMs_;
  if (backoffMs_ > MaxBackoffMs) backoffMs_ = MaxBackoffMs;
  if (retryAfterSeconds > MaxRetryAfterSeconds) retryAfterSeconds = MaxRetryAfterSeconds;
  const uint32_t waitMs =
      1000 * retryAfterSeconds > backoffMs_ ? 1000 * retryAfterSeconds : backoffMs_;
  notBefore_ = now + waitMs + noise % (waitMs / 2);
  owed_ = true;
}

void Schedule::restart() {
  owed_ = true;
  notBefore_ = 0;
  backoffMs_ = 0;
}

}  // namespace detail
}  // namespace qentropy
