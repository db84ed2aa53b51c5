#include "Certificates.h"

#include "Wolfssl.h"

#ifdef QENTROPY_ENROLLED_ONLY

namespace qentropy {
namespace detail {

Status loadServerCertificate(Peer&, const Proofs&) { return Status::NotInThisBuild; }
Status loadBothCertificates(Peer&, const Proofs&) { return Status::NotInThisBuild; }
bool expectName(WOLFSSL*, Handshake&) { return false; }

}  // namespace detail
}  // namespace qentropy

#else

#include <time.h>
#include <wolfssl/wolfcrypt/asn.h>

#include "../support/Wipe.h"

namespace qentropy {
namespace detail {
namespace {

// An ESP32 counts from 1970 until SNTP answers. This is 2025-01-01.
constexpr time_t EarliestSetClock = 1735689600;

// YYYYMMDD from an ASN.1 time with its tag and length (RFC 5280, 4.1.2.5).
bool readDate(const byte* time, int size, char date[8]) {
  if (time == nullptr || size < 10) return false;
  if (time[0] == ASN_UTC_TIME) {
    date[0] = time[2] >= '5' ? '1' : '2';
    date[1] = time[2] >= '5' ? '9' : '0';
    memcpy(date + 2, time + 2, 6);
  } else {
    memcpy(date, time + 2, 8);
  }
  for (int i = 0; i < 8; i++) {
    if (date[i] < '0' || date[i] > '9') return false;
  }
  return true;
}

Status describeDates(const WOLFSSL_BUFFER_INFO& der) {
  auto* certificate = static_cast<DecodedCert*>(XMALLOC(sizeof(DecodedCert), nullptr, 0));
  if (certificate == nullptr) return Status::OutOfMemory;
  wc_InitDecodedCert(certificate, der.buffer, der.length, nullptr);
  char from[8];
  char to[8];
  const bool read = wc_ParseCert(certificate, CERT_TYPE, NO_VERIFY, nullptr) == 0 &&
                    readDate(certificate->beforeDate, certificate->beforeDateLen, from) &&
                    readDate(certificate->afterDate, certificate->afterDateLen, to);
  wc_FreeDecodedCert(certificate);
  XFREE(certificate, nullptr, 0);
  return read ? certificateDateError(from, to) : Status::HandshakeFailed;
}

// wolfSSL reports a date only of a certificate whose signature is good, and checks the name after.
int judge(int verified, WOLFSSL_X509_STORE_CTX* store) {
  if (verified) return 1;
  if (store->error != ASN_BEFORE_DATE_E && store->error != ASN_AFTER_DATE_E) return 0;
  if (time(nullptr) < EarliestSetClock) return 1;
  *static_cast<Status*>(store->userCtx) = describeDates(store->certs[store->error_depth]);
  return 0;
}

int loadCa(WOLFSSL_CTX* context, const unsigned char* der, long size, int format) {
  return wolfSSL_CTX_load_verify_buffer_ex(context, der, size, format, 0,
                                           WOLFSSL_LOAD_FLAG_DATE_ERR_OKAY);
}

Status load(WOLFSSL_CTX* context, Text text,
            int (*loader)(WOLFSSL_CTX*, const unsigned char*, long, int)) {
  const size_t size = text.decodedSize();
  auto* der = static_cast<uint8_t*>(XMALLOC(size + 1, nullptr, 0));
  if (der == nullptr) return Status::OutOfMemory;
  const int result = text.decode(der, size)
                         ? loader(context, der, static_cast<long>(size), WOLFSSL_FILETYPE_ASN1)
                         : WOLFSSL_FAILURE;
  wipe(der, size);
  XFREE(der, nullptr, 0);
  if (result == WOLFSSL_SUCCESS) return Status::Ok;
  if (result == MEMORY_E) return Status::OutOfMemory;
  return result == ASN_UNKNOWN_OID_E ? Status::NotInThisBuild : Status::CredentialsMalformed;
}

Status loadOwnCertificate(WOLFSSL_CTX* context, const Proofs& proofs) {
#ifdef QENTROPY_MUTUAL
  const Status status = load(context, proofs.certificate, wolfSSL_CTX_use_certificate_buffer);
  if (!status.ok()) return status;
  return load(context, proofs.certificateKey, wolfSSL_CTX_use_PrivateKey_buffer);
#else
  (void)context;
  (void)proofs;
  return Status::NotInThisBuild;
#endif
}

}  // namespace

Status loadServerCertificate(Peer& peer, const Proofs& proofs) {
  if (!proofs.name.copyTo(peer.name, sizeof peer.name)) return Status::CredentialsMalformed;
  wolfSSL_CTX_set_verify(peer.context, WOLFSSL_VERIFY_PEER, judge);
  return load(peer.context, proofs.ca, loadCa);
}

Status loadBothCertificates(Peer& peer, const Proofs& proofs) {
  const Status status = loadServerCertificate(peer, proofs);
  return status.ok() ? loadOwnCertificate(peer.context, proofs) : status;
}

bool expectName(WOLFSSL* ssl, Handshake& handshake) {
  wolfSSL_SetCertCbCtx(ssl, &handshake.verdict);
  return wolfSSL_check_domain_name(ssl, handshake.peer->name) == WOLFSSL_SUCCESS;
}

}  // namespace detail
}  // namespace qentropy

#endif
