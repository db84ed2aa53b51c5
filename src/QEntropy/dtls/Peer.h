#pragma once

#include "../Status.h"
#include "../support/Text.h"

struct WOLFSSL_CTX;

namespace qentropy {
namespace detail {

// What the two sides prove themselves with, as text from a credentials line. Either `identity` and
// `key` are set, or `name` and `ca`, with or without the last two.
struct Proofs {
  Text identity;
  Text key;
  Text name;
  Text ca;
  Text certificate;
  Text certificateKey;
};

// How to authenticate one server. It outlives the connections to it.
struct Peer {
  static constexpr size_t KeySize = 32;

  Status load(const Proofs& proofs);
  void clear();
  bool enrolled() const { return identity[0] != '\0'; }

  WOLFSSL_CTX* context = nullptr;
  char identity[33] = {};
  uint8_t key[KeySize] = {};
  char name[64] = {};
};

}  // namespace detail
}  // namespace qentropy
