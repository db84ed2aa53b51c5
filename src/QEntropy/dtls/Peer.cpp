#include "Peer.h"

#include "../support/Wipe.h"
#include "ModeRules.h"
#include "Wolfssl.h"

namespace qentropy {
namespace detail {
namespace {

Status configure(Peer& peer, const Proofs& proofs) {
  peer.mode = proofs.mode;
  peer.context = wolfSSL_CTX_new(wolfDTLSv1_3_client_method());
  // A key without a key exchange would have no forward secrecy, and nothing post-quantum.
  if (peer.context == nullptr || wolfSSL_CTX_only_dhe_psk(peer.context) != 0 ||
      wolfSSL_CTX_set_cipher_list(peer.context, CipherSuite) != WOLFSSL_SUCCESS) {
    return Status::OutOfMemory;
  }
  return rulesOf(peer.mode).load(peer, proofs);
}

}  // namespace

Status Peer::load(const Proofs& proofs) {
  clear();
  Status status = startWolfsslForDtls();
  if (status.ok()) status = configure(*this, proofs);
  if (!status.ok()) clear();
  return status;
}

void Peer::clear() {
  if (context != nullptr) wolfSSL_CTX_free(context);
  XFREE(serverKey, nullptr, 0);
  wipe(this, sizeof *this);
}

void Peer::takeKey(const char newIdentity[IdentitySize], const uint8_t newKey[KeySize]) {
  mode = Mode::Key;
  memcpy(identity, newIdentity, IdentitySize);
  memcpy(key, newKey, KeySize);
  XFREE(serverKey, nullptr, 0);
  serverKey = nullptr;
}

}  // namespace detail
}  // namespace qentropy
