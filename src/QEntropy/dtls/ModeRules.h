#pragma once

#include "Peer.h"

struct WOLFSSL;

namespace qentropy {
namespace detail {

// What one connection shares with the callbacks of its mode.
struct Handshake {
  const Peer* peer = nullptr;
  uint16_t mtu = 0;
  Status verdict;  // a failure's cause, if a callback knows it better than wolfSSL does
  bool keyMade = false;
  uint8_t key[Peer::KeySize] = {};  // for a mode that makes one for each connection
};

// All that a handshake does differently from one mode to another.
struct ModeRules {
  // Keeps the proofs in the peer, whose context exists.
  Status (*load)(Peer& peer, const Proofs& proofs);
  // Sets up one connection; false for lack of memory.
  bool (*prepare)(WOLFSSL* ssl, Handshake& handshake);
  bool preSharedKey;      // the handshake must use one, or must not
  Status::Code mismatch;  // what it means if the server cannot verify the hello
};

const ModeRules& rulesOf(Mode mode);

}  // namespace detail
}  // namespace qentropy
