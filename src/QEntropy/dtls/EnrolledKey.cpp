#include "EnrolledKey.h"

#include "Wolfssl.h"

namespace qentropy {
namespace detail {
namespace {

unsigned onKeyNeeded(WOLFSSL* ssl, const char*, char* identity, unsigned identitySize,
                     unsigned char* key, unsigned keySize, const char** suite) {
  const Peer& peer = *static_cast<Handshake*>(wolfSSL_get_psk_callback_ctx(ssl))->peer;
  *suite = CipherSuite;
  if (identitySize < sizeof peer.identity || keySize < sizeof peer.key) return 0;
  memcpy(identity, peer.identity, sizeof peer.identity);
  memcpy(key, peer.key, sizeof peer.key);
  return sizeof peer.key;
}

}  // namespace

Status loadEnrolledKey(Peer& peer, const Proofs& proofs) {
  const bool copied = proofs.identity.copyTo(peer.identity, sizeof peer.identity) &&
                      proofs.key.decode(peer.key, sizeof peer.key);
  return copied ? Status::Ok : Status::CredentialsMalformed;
}

bool offerEnrolledKey(WOLFSSL* ssl, Handshake& handshake) {
  wolfSSL_set_psk_callback_ctx(ssl, &handshake);
  wolfSSL_set_psk_client_tls13_callback(ssl, onKeyNeeded);
  return true;
}

}  // namespace detail
}  // namespace qentropy
