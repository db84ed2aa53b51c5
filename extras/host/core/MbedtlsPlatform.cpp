// The installed mbedTLS seeds itself from the kernel. The linker sends that call here, so that the
// hardware hook is its only strong source, as on the ESP32.
#include <stddef.h>

extern "C" {

int mbedtls_hardware_poll(void* data, unsigned char* out, size_t size, size_t* written);

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name
int __wrap_mbedtls_platform_entropy_poll(void* data, unsigned char* out, size_t size,
                                         size_t* written) {
  return mbedtls_hardware_poll(data, out, size, written);
}
}
