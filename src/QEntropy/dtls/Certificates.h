// The certificate modes. A build with QENTROPY_ENROLLED_ONLY refuses them, and links none of this.
#pragma once

#include "Peer.h"

struct WOLFSSL;

namespace qentropy {
namespace detail {

Status loadCertificates(WOLFSSL_CTX* context, const Proofs& proofs);

// Demands `name` of the server. If the handshake fails on a date, `verdict` says so.
bool expectName(WOLFSSL* ssl, const char* name, Status& verdict);

}  // namespace detail
}  // namespace qentropy
