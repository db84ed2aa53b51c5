#include <sched.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "Arduino.h"
#include "esp_timer.h"

namespace {

std::atomic<bool> synchronised(false);

int64_t setting(const char* name, int64_t otherwise) {
  const char* text = getenv(name);
  return text == nullptr ? otherwise : strtoll(text, nullptr, 10);
}

// It starts at its first use, so that the first reading is the same on every boot, as on a chip.
int64_t uptimeUs() {
  using Clock = std::chrono::steady_clock;
  static const Clock::time_point boot = Clock::now();
  return std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - boot).count();
}

}  // namespace

int64_t esp_timer_get_time() {
  static const int64_t startUs = 1000 * setting("QENTROPY_HOST_MILLIS", 0);
  return startUs + uptimeUs();
}

unsigned long millis() { return static_cast<uint32_t>(esp_timer_get_time() / 1000); }

unsigned long micros() { return static_cast<uint32_t>(esp_timer_get_time()); }

void delay(uint32_t ms) {
  static const int64_t unitUs = setting("QENTROPY_HOST_HURRY", 0) != 0 ? 50 : 1000;
  std::this_thread::sleep_for(std::chrono::microseconds(ms * unitUs));
}

void yield() { sched_yield(); }

void configTime(long, int, const char*) { synchronised = true; }

extern "C" time_t time(time_t* out) noexcept {
  timespec real = {};
  clock_gettime(CLOCK_REALTIME, &real);
  const time_t now = synchronised ? real.tv_sec : uptimeUs() / 1000000;
  if (out != nullptr) *out = now;
  return now;
}
