#pragma once

#include "../Status.h"
#include "Mode.h"

struct WOLFSSL_CTX;

namespace qentropy {
namespace detail {

// How to authenticate one server. It outlives the connections to it.
struct Peer {
  static constexpr size_t KeySize = 32;

  Status load(const Proofs& proofs);
  void clear();

  WOLFSSL_CTX* context = nullptr;
  Mode mode = Mode::Key;
  char identity[33] = {};
  uint8_t key[KeySize] = {};
  char name[64] = {};
};

}  // namespace detail
}  // namespace qentropy
