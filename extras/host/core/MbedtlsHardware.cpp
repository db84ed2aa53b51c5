// The core's own hook. As in later versions of core 3.x, one object file has both functions.
#include "esp_random.h"

extern "C" int mbedtls_esp_random(void*, unsigned char* out, size_t size) {
  esp_fill_random(out, size);
  return 0;
}

extern "C" int mbedtls_hardware_poll(void*, unsigned char* out, size_t size, size_t* written) {
  *written = size;
  return mbedtls_esp_random(nullptr, out, size);
}
