// The hardware generator. Its noise comes from the radio, or from the ADC if a sketch asks.
#include <sys/random.h>

#include <atomic>

#include "Arduino.h"
#include "HostChip.h"
#include "bootloader_random.h"

namespace {

std::atomic<bool> adcNoise(false);
std::atomic<uint32_t> weakState(0);

// It looks random, as the real one does without noise.
uint8_t predictableByte() {
  uint32_t word = weakState.fetch_add(0x9E3779B9);
  for (int round = 0; round < 2; round++) word = (word ^ word >> 15) * 0x2C1B3C6D;
  return word >> 24;
}

}  // namespace

void bootloader_random_enable() {
  if (host::radioOn()) {
    fputs("assert failed: the ADC's noise source was started beside the radio\n", stderr);
    abort();
  }
  adcNoise = true;
}

void bootloader_random_disable() { adcNoise = false; }

void esp_fill_random(void* out, size_t size) {
  static const bool weak = getenv("QENTROPY_HOST_WEAK_TRNG") != nullptr;
  static const bool stuck = getenv("QENTROPY_HOST_STUCK_TRNG") != nullptr;
  const bool noisy = (host::radioOn() || adcNoise) && !weak && !stuck;
  auto* bytes = static_cast<uint8_t*>(out);
  for (size_t i = 0; i < size; i++)
    bytes[i] = stuck ? "\x3C\xA5\x69\x0F"[i % 4] : predictableByte();
  if (noisy && getrandom(out, size, 0) != static_cast<ssize_t>(size)) abort();
}
