// Makes the pool libsodium's generator.
#pragma once

#include <sodium.h>

#include "System.h"

// So that a sketch that does not use libsodium links none of it.
#pragma weak randombytes_set_implementation

namespace qentropy {
namespace detail {

inline const char* sodiumName() { return "QEntropy"; }

inline uint32_t sodiumWord() {
  uint32_t word = 0;
  drawForSystemOrFail(&word, sizeof word);
  return word;
}

inline void feedSodium() {
  static randombytes_implementation pool = {sodiumName, sodiumWord,          nullptr,
                                            nullptr,    drawForSystemOrFail, nullptr};
  if (&randombytes_set_implementation != nullptr) randombytes_set_implementation(&pool);
}

static const bool SodiumFed __attribute__((unused)) = (feedSodium(), true);

}  // namespace detail
}  // namespace qentropy
