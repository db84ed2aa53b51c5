// Include this, in one file of a sketch or in several, and the core's mbedTLS, libsodium and
// Arduino Crypto draw on the pool. extras/docs/system.md says what that covers.
#pragma once

#include "QEntropy.h"
#include "QEntropy/api/SystemMbedtls.h"

#if __has_include(<sodium.h>)
#include "QEntropy/api/SystemSodium.h"
#endif

// The IDE finds a library only when a file asks for it outright, as QEntropy's BLAKE2s does.
#if !defined(QENTROPY_LEAVE_CRYPTO_RNG) && \
    (!defined(QENTROPY_WOLFCRYPT_BLAKE2S) || __has_include(<RNG.h>))
#include "QEntropy/api/SystemCrypto.h"
#endif
