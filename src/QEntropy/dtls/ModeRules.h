#pragma once

#include "Peer.h"

struct WOLFSSL;

namespace qentropy {
namespace detail {

// All that a handshake does differently from one mode to another.
struct ModeRules {
  // Keeps the proofs in the peer, whose context exists.
  Status (*load)(Peer& peer, const Proofs& proofs);
  // Sets up one connection; false for lack of memory. `verdict` may later name a failure's cause.
  bool (*prepare)(WOLFSSL* ssl, const Peer& peer, Status& verdict);
  bool preSharedKey;  // the handshake must use one, or must not
};

const ModeRules& rulesOf(Mode mode);

}  // namespace detail
}  // namespace qentropy
