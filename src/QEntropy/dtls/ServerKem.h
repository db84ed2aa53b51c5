// The modes in which the server proves itself by its long-term ML-KEM-768 key. The hello's PSK
// identity carries a ciphertext for that key, and the PSK comes from its secret; see
// extras/docs/fleet-protocol.md. Only a build with QENTROPY_KEM has them.
#pragma once

#include "ModeRules.h"

namespace qentropy {
namespace detail {

Status loadServerKey(Peer& peer, const Proofs& proofs);
Status loadInvitation(Peer& peer, const Proofs& proofs);
bool encapsulateToServer(WOLFSSL* ssl, Handshake& handshake);

}  // namespace detail
}  // namespace qentropy
