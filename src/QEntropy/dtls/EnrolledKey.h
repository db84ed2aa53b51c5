// The mode in which the device and the server share a key.
#pragma once

#include "ModeRules.h"

namespace qentropy {
namespace detail {

Status loadEnrolledKey(Peer& peer, const Proofs& proofs);
bool offerEnrolledKey(WOLFSSL* ssl, Handshake& handshake);

}  // namespace detail
}  // namespace qentropy
