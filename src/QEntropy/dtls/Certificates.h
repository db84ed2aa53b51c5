// The certificate modes. A build with QENTROPY_ENROLLED_ONLY refuses them, and links none of this.
#pragma once

#include "ModeRules.h"

namespace qentropy {
namespace detail {

Status loadServerCertificate(Peer& peer, const Proofs& proofs);
Status loadBothCertificates(Peer& peer, const Proofs& proofs);

// Demands the peer's name of the server. If the handshake fails on a date, its verdict says so.
bool expectName(WOLFSSL* ssl, Handshake& handshake);

}  // namespace detail
}  // namespace qentropy
