// Boot, reset and deep sleep. A reset runs the program anew; deep sleep hands the RTC memory on.
#include <malloc.h>
#include <netinet/ether.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>

#include "Arduino.h"
#include "HostChip.h"
#include "nvs_flash.h"

extern char rtcStart[] __asm__("__start_rtc_data") __attribute__((weak));
extern char rtcEnd[] __asm__("__stop_rtc_data") __attribute__((weak));

EspClass ESP;

namespace {

const char RtcVariable[] = "QENTROPY_HOST_RTC_FD";
char** arguments = nullptr;

// Before the sketch's global constructors, which run again on waking, as they do on the chip.
__attribute__((constructor(101))) void restoreRtcMemory() {
  const char* text = getenv(RtcVariable);
  if (text == nullptr) return;
  const int file = static_cast<int>(strtol(text, nullptr, 10));
  if (pread(file, rtcStart, rtcEnd - rtcStart, 0) != rtcEnd - rtcStart) abort();
  close(file);
  unsetenv(RtcVariable);
}

}  // namespace

void randomSeed(unsigned long seed) { srandom(seed); }

// The first byte is the lowest, as on the chip.
uint64_t EspClass::getEfuseMac() {
  const char* text = getenv("QENTROPY_HOST_MAC");
  ether_addr mac = {};
  if (ether_aton_r(text != nullptr ? text : "02:00:00:00:00:01", &mac) == nullptr) {
    fputs("QENTROPY_HOST_MAC must be like 02:00:00:00:00:01\n", stderr);
    exit(2);
  }
  uint64_t number = 0;
  memcpy(&number, &mac, sizeof mac);
  return number;
}

// Counted down from a figure large enough for the host's own allocations.
uint32_t EspClass::getFreeHeap() { return (16 << 20) - mallinfo2().uordblks; }

void EspClass::restart() {
  execv("/proc/self/exe", arguments);
  abort();
}

void esp_deep_sleep_start() {
  host::sleepUntilWakeup();
  const int file = memfd_create("rtc", 0);
  if (file < 0 || write(file, rtcStart, rtcEnd - rtcStart) != rtcEnd - rtcStart) abort();
  setenv(RtcVariable, std::to_string(file).c_str(), 1);
  ESP.restart();
}

__attribute__((weak)) int main(int, char** argv) {
  arguments = argv;
  nvs_flash_init();  // after the global constructors, as in the real cores
  setup();
  for (;;) {
    loop();
    usleep(100);  // an empty loop() need not heat the room
  }
}
