// Takes the place of the hook through which the core's mbedTLS seeds itself.
#pragma once

#include <mbedtls/version.h>

#if MBEDTLS_VERSION_MAJOR >= 4 || !defined(MBEDTLS_ENTROPY_HARDWARE_ALT) || \
    defined(MBEDTLS_PSA_CRYPTO_EXTERNAL_RNG)
#error \
    "QEntropySystem.h: this core's mbedTLS does not seed itself through mbedtls_hardware_poll, so it would not draw on the pool. Use core 2.x or 3.x, or leave this header out and give qentropy::mbedtlsRandom to mbedTLS yourself."
#endif

#include <mbedtls/entropy.h>

#include "System.h"

namespace qentropy {
namespace detail {

extern "C" {

__attribute__((used)) inline int qentropyMbedtlsRandom(void*, unsigned char* out,
                                                       size_t size) noexcept {
  return drawForSystem(out, size) ? 0 : MBEDTLS_ERR_ENTROPY_SOURCE_FAILED;
}

__attribute__((used)) inline int qentropyMbedtlsPoll(void*, unsigned char* out, size_t size,
                                                     size_t* written) noexcept {
  const int error = qentropyMbedtlsRandom(nullptr, out, size);
  *written = error == 0 ? size : 0;
  return error;
}
}

// An alias of an inline function may stand in several files, and is still a strong symbol. A weak
// one would give way in silence if anything pulled in the core's own object file; this is a link
// error then. Later versions of core 3.x have both functions in that file.
int mbedtlsPollHook(void*, unsigned char*, size_t, size_t*) noexcept
    __asm__("mbedtls_hardware_poll") __attribute__((alias("qentropyMbedtlsPoll")));
int mbedtlsRandomHook(void*, unsigned char*, size_t) noexcept __asm__("mbedtls_esp_random")
    __attribute__((alias("qentropyMbedtlsRandom")));

}  // namespace detail
}  // namespace qentropy
