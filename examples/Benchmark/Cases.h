// The cases of the published QEaaS measurements, QEntropy's enrolled and KEM modes, and the
// one-time KEM beside elliptic curves.
//
// Do not copy this into a product. It reaches inside the library to use classical key exchange and
// to leave checks out, which the library itself has no way to do.
#pragma once

#include <QEntropy/client/Server.h>
#include <QEntropy/dtls/Wolfssl.h>
#include <wolfssl/internal.h>

#include "OneTimeKem.h"
#include "qentropy_credentials.h"

enum class Proof { Ecdsa, MlDsa, EnrolledKey, Kem };

enum class Skip { Nothing, Chain, Reencryption };

struct Case {
  const char* name;
  uint16_t group;
  Proof proof;
  Skip skip;
  uint16_t size;
};

const Case CASES[] = {
    {"P-256 + ECDSA", WOLFSSL_ECC_SECP256R1, Proof::Ecdsa, Skip::Nothing, 32},
    {"P-256 + ECDSA unverified", WOLFSSL_ECC_SECP256R1, Proof::Ecdsa, Skip::Chain, 32},
    {"X25519 + ECDSA", WOLFSSL_ECC_X25519, Proof::Ecdsa, Skip::Nothing, 32},
    {"X25519 + ECDSA unverified", WOLFSSL_ECC_X25519, Proof::Ecdsa, Skip::Chain, 32},
    {"ML-KEM-512 + ECDSA", WOLFSSL_ML_KEM_512, Proof::Ecdsa, Skip::Nothing, 32},
    {"ML-KEM-512 + ECDSA unverified", WOLFSSL_ML_KEM_512, Proof::Ecdsa, Skip::Chain, 32},
    {"P-256 + ML-DSA-44", WOLFSSL_ECC_SECP256R1, Proof::MlDsa, Skip::Nothing, 32},
    {"P-256 + ML-DSA-44 unverified", WOLFSSL_ECC_SECP256R1, Proof::MlDsa, Skip::Chain, 32},
    {"X25519 + ML-DSA-44", WOLFSSL_ECC_X25519, Proof::MlDsa, Skip::Nothing, 32},
    {"X25519 + ML-DSA-44 unverified", WOLFSSL_ECC_X25519, Proof::MlDsa, Skip::Chain, 32},
    {"ML-KEM-512 + ML-DSA-44", WOLFSSL_ML_KEM_512, Proof::MlDsa, Skip::Nothing, 32},
    {"ML-KEM-512 + ML-DSA-44 unverified", WOLFSSL_ML_KEM_512, Proof::MlDsa, Skip::Chain, 32},
    // The handshake itself delivers 32 bytes; more take a request.
    {"ML-KEM-512 + enrolled key with a request", WOLFSSL_ML_KEM_512, Proof::EnrolledKey,
     Skip::Nothing, 64},
    {"ML-KEM-512 + enrolled key", WOLFSSL_ML_KEM_512, Proof::EnrolledKey, Skip::Nothing, 32},
    {"ML-KEM-512 + KEM authentication", WOLFSSL_ML_KEM_512, Proof::Kem, Skip::Nothing, 32},
    {"P-256 + enrolled key", WOLFSSL_ECC_SECP256R1, Proof::EnrolledKey, Skip::Nothing, 32},
    {"X25519 + enrolled key", WOLFSSL_ECC_X25519, Proof::EnrolledKey, Skip::Nothing, 32},
    {"one-time KEM + enrolled key", WOLFSSL_ML_KEM_512, Proof::EnrolledKey, Skip::Reencryption, 32},
    {"one-time KEM + KEM authentication", WOLFSSL_ML_KEM_512, Proof::Kem, Skip::Reencryption, 32},
};

inline qentropy::Status prepare(const Case& chosen, qentropy::detail::Server& server) {
  const char* const lines[] = {BENCHMARK_ECDSA_SERVER, BENCHMARK_ML_DSA_SERVER,
                               QENTROPY_CREDENTIALS, BENCHMARK_KEM_SERVER};
  qentropy::detail::Credentials credentials;
  qentropy::Status status = parseCredentials(lines[static_cast<int>(chosen.proof)], credentials);
  if (status.ok()) status = server.load(credentials);
  if (!status.ok()) return status;

  server.group = static_cast<qentropy::Group>(chosen.group);
  useOneTimeKem(chosen.skip == Skip::Reencryption);
  WOLFSSL_CTX* context = server.peer.context;
  // As in the paper, this skips the chain and the name. wolfSSL still checks CertificateVerify.
  if (chosen.skip == Skip::Chain) wolfSSL_CTX_set_verify(context, WOLFSSL_VERIFY_NONE, nullptr);
  // The server shows its ECDSA certificate to a client that offers nothing else.
  if (chosen.proof == Proof::Ecdsa) {
    context->suites->hashSigAlgo[0] = sha256_mac;
    context->suites->hashSigAlgo[1] = ecc_dsa_sa_algo;
    context->suites->hashSigAlgoSz = 2;
  }
  return status;
}
