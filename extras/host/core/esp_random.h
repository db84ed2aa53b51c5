#pragma once

#include <stddef.h>
#include <stdint.h>

// With the radio off, this gives the same bytes on every boot: the worst that a real chip could do.
void esp_fill_random(void* out, size_t size);

static inline uint32_t esp_random(void) {
  uint32_t value;
  esp_fill_random(&value, sizeof value);
  return value;
}
