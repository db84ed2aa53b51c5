#pragma once

#include "../Status.h"
#include "Mode.h"

struct WOLFSSL_CTX;

namespace qentropy {
namespace detail {

// How to authenticate one server. It outlives the connections to it.
struct Peer {
  static constexpr size_t KeySize = 32;
  static constexpr size_t IdentitySize = 32;

  Status load(const Proofs& proofs);
  void clear();
  // Replaces the proofs by a key that the server has given. `identity` is padded with zeros.
  void takeKey(const char newIdentity[IdentitySize], const uint8_t newKey[KeySize]);

  WOLFSSL_CTX* context = nullptr;
  Mode mode = Mode::Key;
  char identity[IdentitySize + 1] = {};
  uint8_t key[KeySize] = {};
  char name[64] = {};
  uint8_t* serverKey = nullptr;  // on the heap
  uint8_t serverKeyHash[32] = {};
  uint8_t token[KeySize] = {};
};

}  // namespace detail
}  // namespace qentropy
