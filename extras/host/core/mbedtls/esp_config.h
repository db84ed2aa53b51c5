// The installed mbedTLS's own settings, and the hook that the real cores switch on.
#pragma once

#if __has_include(<mbedtls/mbedtls_config.h>)
#include <mbedtls/mbedtls_config.h>
#else
#include <mbedtls/config.h>
#endif

#define MBEDTLS_ENTROPY_HARDWARE_ALT
