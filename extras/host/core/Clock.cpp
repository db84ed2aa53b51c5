#include <sched.h>

#include <atomic>
#include <chrono>
#include <thread>

#include "Arduino.h"
#include "HostChip.h"
#include "esp_timer.h"

namespace {

std::atomic<bool> synchronised(false);
RTC_DATA_ATTR uint64_t rtcAtBootUs;
uint64_t sleepUs = 0;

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

bool inAHurry() {
  static const bool hurry = setting("QENTROPY_HOST_HURRY", 0) != 0;
  return hurry;
}

}  // namespace

extern "C" uint64_t esp_rtc_get_time_us() { return rtcAtBootUs + uptimeUs(); }

esp_err_t esp_sleep_enable_timer_wakeup(uint64_t microseconds) {
  sleepUs = microseconds;
  return ESP_OK;
}

void host::sleepUntilWakeup() {
  rtcAtBootUs = esp_rtc_get_time_us() + sleepUs;
  if (!inAHurry()) std::this_thread::sleep_for(std::chrono::microseconds(sleepUs));
}

int64_t esp_timer_get_time() {
  static const int64_t startUs = 1000 * setting("QENTROPY_HOST_MILLIS", 0);
  return startUs + uptimeUs();
}

unsigned long millis() { return static_cast<uint32_t>(esp_timer_get_time() / 1000); }

unsigned long micros() { return static_cast<uint32_t>(esp_timer_get_time()); }

void delay(uint32_t ms) {
  const int64_t unitUs = inAHurry() ? 50 : 1000;
  std::this_thread::sleep_for(std::chrono::microseconds(ms * unitUs));
}

void delayMicroseconds(uint32_t us) { std::this_thread::sleep_for(std::chrono::microseconds(us)); }

void yield() { sched_yield(); }

void configTime(long, int, const char*) { synchronised = true; }

extern "C" time_t time(time_t* out) noexcept {
  timespec real = {};
  clock_gettime(CLOCK_REALTIME, &real);
  const time_t now = synchronised ? real.tv_sec : uptimeUs() / 1000000;
  if (out != nullptr) *out = now;
  return now;
}
