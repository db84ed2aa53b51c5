#ifdef QENTROPY_WOLFCRYPT_BLAKE2S

#define BUILDING_WOLFSSL
#include <wolfssl/wolfcrypt/settings.h>
#undef WOLFSSL_SMALL_STACK

#include "WolfcryptBlake2s.h"

#include <wolfcrypt/src/blake2s.c>  // NOLINT(bugprone-suspicious-include): see the header

#endif
