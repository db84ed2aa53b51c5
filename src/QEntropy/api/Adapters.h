// The pool in the shapes that other code asks for. All obey requireDirect().
#pragma once

#include <stddef.h>
#include <stdint.h>

struct OS_Seed;

namespace qentropy {

// An `f_rng` for mbedTLS. The context is unused.
int mbedtlsRandom(void* context, unsigned char* out, size_t size);

// For wc_SetSeed_Cb(). The library installs it at boot.
int wolfsslSeed(OS_Seed* unused, unsigned char* out, unsigned int size);

// A uniform random bit generator, for std::shuffle and the distributions of <random>.
struct BitGenerator {
  using result_type = uint32_t;

  // The brackets keep min and max macros away.
  static constexpr result_type(min)() { return 0; }
  static constexpr result_type(max)() { return UINT32_MAX; }
  result_type operator()() const;
};

}  // namespace qentropy
