#pragma once

#include <stddef.h>
#include <stdint.h>

namespace qentropy {
namespace detail {

// Unkeyed BLAKE2s-256 (RFC 7693) from Arduino Crypto or, with QENTROPY_WOLFCRYPT_BLAKE2S, from
// wolfCrypt. The state is opaque so that no object's layout depends on a build flag.
class Blake2s {
 public:
  static constexpr size_t HashSize = 32;

  void start();
  void update(const void* data, size_t size);
  void finish(uint8_t hash[HashSize]);  // wipes the state; start() again before the next use

 private:
  alignas(8) uint8_t state_[192] = {};
};

}  // namespace detail
}  // namespace qentropy
