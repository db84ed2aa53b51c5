#include "ServerKem.h"

#include "Wolfssl.h"

#ifndef QENTROPY_KEM

namespace qentropy {
namespace detail {

Status loadServerKey(Peer&, const Proofs&) { return Status::NotInThisBuild; }
Status loadInvitation(Peer&, const Proofs&) { return Status::NotInThisBuild; }
bool encapsulateToServer(WOLFSSL*, Handshake&) { return false; }

}  // namespace detail
}  // namespace qentropy

#else

#include <wolfssl/wolfcrypt/hash.h>
#include <wolfssl/wolfcrypt/hmac.h>
#include <wolfssl/wolfcrypt/wc_mlkem.h>

#include "../support/Cobs.h"
#include "../support/Wipe.h"

namespace qentropy {
namespace detail {
namespace {

constexpr size_t PublicKeySize = WC_ML_KEM_768_PUBLIC_KEY_SIZE;
constexpr size_t CiphertextSize = WC_ML_KEM_768_CIPHER_TEXT_SIZE;
constexpr size_t CiphertextAt = 1 + cobsOverhead(CiphertextSize);  // in the identity, until encoded
constexpr char Label[] = "QEntropy KEM v1";

// wolfSSL 5.9.2 empties the key share of a first hello that is larger than its MTU.
constexpr uint16_t MtuForTheHello = 4000;

// wolfSSL's mlkem_encapsulate_seeds() forgets that an allocation has failed, and then makes part of
// the ciphertext from old contents of the heap. So it starts only if all that it needs is free.
bool roomToEncapsulate() {
  constexpr size_t Vectors = sizeof(int16_t) * 256 * 9;
  void* volatile room = XMALLOC(Vectors + 1024, nullptr, 0);
  const bool found = room != nullptr;
  XFREE(room, nullptr, 0);
  return found;
}

int encapsulate(WOLFSSL* ssl, const Peer& peer, uint8_t* ciphertext, uint8_t* secret) {
  MlKemKey* key = wc_MlKemKey_New(WC_ML_KEM_768, nullptr, INVALID_DEVID);
  if (key == nullptr) return MEMORY_E;
  int error = wc_MlKemKey_DecodePublicKey(key, peer.serverKey, PublicKeySize);
  if (error == 0 && !roomToEncapsulate()) error = MEMORY_E;
  if (error == 0) error = wc_MlKemKey_Encapsulate(key, ciphertext, secret, wolfSSL_GetRNG(ssl));
  wc_MlKemKey_Delete(key, &key);
  return error;
}

int deriveKey(const Peer& peer, const uint8_t* ciphertext, const uint8_t* secret, uint8_t* key) {
  struct {
    char label[sizeof Label - 1];
    uint8_t serverKeyHash[sizeof peer.serverKeyHash];
    uint8_t ciphertextHash[WC_SHA256_DIGEST_SIZE];
  } info;
  memcpy(info.label, Label, sizeof info.label);
  memcpy(info.serverKeyHash, peer.serverKeyHash, sizeof info.serverKeyHash);
  const int error = wc_Sha256Hash(ciphertext, CiphertextSize, info.ciphertextHash);
  if (error != 0) return error;
  return wc_HKDF_Expand(WC_SHA256, secret, WC_ML_KEM_SS_SZ, reinterpret_cast<const byte*>(&info),
                        sizeof info, key, Peer::KeySize);
}

// wolfSSL takes an identity's length by strlen(), so the ciphertext's zeros are encoded away.
Status makeKey(WOLFSSL* ssl, Handshake& handshake, uint8_t* identity, size_t capacity) {
  if (capacity <= CiphertextAt + CiphertextSize) return Status::StaleBuild;
  const Peer& peer = *handshake.peer;
  uint8_t* const ciphertext = identity + CiphertextAt;
  Secret<WC_ML_KEM_SS_SZ> secret;
  int error = encapsulate(ssl, peer, ciphertext, secret.bytes);
  if (error == 0) error = deriveKey(peer, ciphertext, secret.bytes, handshake.key);
  if (error != 0) return error == MEMORY_E ? Status::OutOfMemory : Status::CredentialsMalformed;
  identity[0] = peer.mode == Mode::Invitation ? 'J' : 'K';
  identity[1 + encodeCobs(ciphertext, CiphertextSize, identity + 1)] = '\0';
  return Status::Ok;
}

// The first call comes before wolfSSL sizes the hello, and the second, for the binder, before it
// cuts it into fragments. The identity stays in its buffer from one call to the next.
unsigned onKeyNeeded(WOLFSSL* ssl, const char*, char* identity, unsigned identitySize,
                     unsigned char* key, unsigned keySize, const char** suite) {
  Handshake& handshake = *static_cast<Handshake*>(wolfSSL_get_psk_callback_ctx(ssl));
  *suite = CipherSuite;
  wolfSSL_dtls_set_mtu(ssl, handshake.keyMade ? handshake.mtu : MtuForTheHello);
  if (!handshake.keyMade) {
    handshake.verdict = makeKey(ssl, handshake, reinterpret_cast<uint8_t*>(identity), identitySize);
    handshake.keyMade = true;
  }
  if (!handshake.verdict.ok() || keySize < sizeof handshake.key) return 0;
  memcpy(key, handshake.key, sizeof handshake.key);
  return sizeof handshake.key;
}

}  // namespace

Status loadServerKey(Peer& peer, const Proofs& proofs) {
  peer.serverKey = static_cast<uint8_t*>(XMALLOC(PublicKeySize, nullptr, 0));
  if (peer.serverKey == nullptr) return Status::OutOfMemory;
  if (!proofs.serverKey.decode(peer.serverKey, PublicKeySize)) return Status::CredentialsMalformed;
  const int error = wc_Sha3_256Hash(peer.serverKey, PublicKeySize, peer.serverKeyHash);
  return error == 0 ? Status::Ok : Status::OutOfMemory;
}

Status loadInvitation(Peer& peer, const Proofs& proofs) {
  if (!proofs.token.decode(peer.token, sizeof peer.token)) return Status::CredentialsMalformed;
  return loadServerKey(peer, proofs);
}

bool encapsulateToServer(WOLFSSL* ssl, Handshake& handshake) {
  wolfSSL_set_psk_callback_ctx(ssl, &handshake);
  wolfSSL_set_psk_client_tls13_callback(ssl, onKeyNeeded);
  return true;
}

}  // namespace detail
}  // namespace qentropy

#endif
