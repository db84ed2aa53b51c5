#pragma once

#include <stddef.h>

// With the radio off, this gives the same bytes on every boot: the worst that a real chip could do.
void esp_fill_random(void* out, size_t size);
