// wolfCrypt's BLAKE2s under names of our own.
//
// wolfSSL's Arduino settings force WOLFSSL_SMALL_STACK, under which every BLAKE2s call takes its
// working memory from the heap, may fail, and frees the generator's key without wiping it. So
// WolfcryptBlake2s.c compiles the installed source a second time, without that setting.
#pragma once

#include <wolfssl/wolfcrypt/settings.h>

#undef HAVE_BLAKE2S
#define HAVE_BLAKE2S

#define blake2s qentropy_blake2s
#define blake2s_init qentropy_blake2s_init
#define blake2s_init_key qentropy_blake2s_init_key
#define blake2s_init_param qentropy_blake2s_init_param
#define blake2s_update qentropy_blake2s_update
#define blake2s_final qentropy_blake2s_final
#define wc_InitBlake2s qentropy_InitBlake2s
#define wc_InitBlake2s_WithKey qentropy_InitBlake2s_WithKey
#define wc_Blake2sUpdate qentropy_Blake2sUpdate
#define wc_Blake2sFinal qentropy_Blake2sFinal
#define wc_Blake2sHmac qentropy_Blake2sHmac
#define wc_Blake2sHmacInit qentropy_Blake2sHmacInit
#define wc_Blake2sHmacUpdate qentropy_Blake2sHmacUpdate
#define wc_Blake2sHmacFinal qentropy_Blake2sHmacFinal

// wolfCrypt packs these two, so that a chip without unaligned access would take their words byte by
// byte. No member moves, as every word in them is already at a multiple of four.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the names are theirs
#define __blake2s_param __attribute__((aligned(4))) __blake2s_param
#define __blake2s_state __attribute__((aligned(4))) __blake2s_state
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#include <wolfssl/wolfcrypt/blake2.h>
