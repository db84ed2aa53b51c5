// The one file that looks inside wolfSSL's structures, for what its API does not offer.
#include "Wolfssl.h"

#include <wolfssl/internal.h>
#include <wolfssl/version.h>

#if LIBWOLFSSL_VERSION_HEX < 0x05008004
#error "QEntropy: this wolfSSL is too old. Install version 5.8.4 or 5.9.2."
#elif LIBWOLFSSL_VERSION_HEX > 0x05009002 && !defined(QENTROPY_ALLOW_UNTESTED_WOLFSSL)
#error \
    "QEntropy: this wolfSSL is newer than those tested, and QEntropy writes to its private fields. Update QEntropy, or install wolfSSL 5.8.4 or 5.9.2. To go on anyway, add -DQENTROPY_ALLOW_UNTESTED_WOLFSSL to build_opt.h."
#endif

namespace qentropy {
namespace detail {
namespace {

class AsIfAcknowledged {
 public:
  explicit AsIfAcknowledged(WOLFSSL* ssl) : ssl_(ssl), state_(ssl->options.connectState) {
    ssl->options.connectState = FINISHED_DONE;
  }
  ~AsIfAcknowledged() { ssl_->options.connectState = state_; }

 private:
  WOLFSSL* ssl_;
  byte state_;
};

}  // namespace

Status startWolfssl() {
  static bool started = false;
  started = started || wolfSSL_Init() == WOLFSSL_SUCCESS;
  if (!started) return Status::OutOfMemory;
  const bool matches = &wc_SetSeed_Cb != nullptr && wolfSSL_GetObjectSize() == sizeof(WOLFSSL) &&
                       wolfSSL_CTX_GetObjectSize() == sizeof(WOLFSSL_CTX);
  return matches ? Status::Ok : Status::StaleBuild;
}

Status startWolfsslForDtls() {
  const bool complete =
      &wolfSSL_dtls_set_mtu != nullptr && &wolfSSL_export_keying_material != nullptr;
  return complete ? startWolfssl() : Status::StaleBuild;
}

void seedWolfsslFrom(wc_RngSeed_Cb seed) {
  if (&wc_SetSeed_Cb != nullptr) wc_SetSeed_Cb(seed);
}

// wolfSSL spaces retransmissions by the wall clock, 5.8.4 by a whole second whatever the flags say.
void retransmitNow(WOLFSSL* ssl) {
  ssl->dtls13Rtx.lastRtx = static_cast<decltype(ssl->dtls13Rtx.lastRtx)>(-2000);
  wolfSSL_dtls_got_timeout(ssl);
}

void freeConnection(WOLFSSL* ssl) {
#if defined(HAVE_DILITHIUM) && LIBWOLFSSL_VERSION_HEX < 0x05009002
  // These versions leak the server's key, 8 KB, if a handshake ends just after its certificate.
  FreeKey(ssl, DYNAMIC_TYPE_DILITHIUM, reinterpret_cast<void**>(&ssl->peerDilithiumKey));
#endif
  wolfSSL_free(ssl);
}

void acknowledgeNow(WOLFSSL* ssl) { SendDtls13Ack(ssl); }

// Setting a PSK callback has given the connection a list of its own.
bool offerPrivateSuite(WOLFSSL* ssl, uint8_t number) {
  Suites* const list = ssl->suites;
  if (list == nullptr) return false;
  list->suites[list->suiteSz++] = 0xFF;
  list->suites[list->suiteSz++] = number;
  return true;
}

bool finishedSent(const WOLFSSL* ssl) {
  return ssl->options.handShakeState == HANDSHAKE_DONE && ssl->options.peerAuthGood &&
         (ssl->options.connectState == WAIT_FINISHED_ACK ||
          ssl->options.connectState == FINISHED_DONE);
}

bool negotiatedAsAsked(const WOLFSSL* ssl, uint16_t group, bool preSharedKey) {
  return ssl->namedGroup == group && !ssl->options.noPskDheKe &&
         (ssl->options.pskNegotiated != 0) == preSharedKey;
}

bool certificateRequested(const WOLFSSL* ssl) {
  return ssl->msgsReceived.got_certificate_request != 0;
}

bool retryRequested(const WOLFSSL* ssl) { return ssl->msgsReceived.got_hello_retry_request != 0; }

bool inputLeft(const WOLFSSL* ssl) {
  return ssl->buffers.clearOutputBuffer.length > 0 ||
         ssl->buffers.inputBuffer.idx < ssl->buffers.inputBuffer.length;
}

// A client may send application data right behind its Finished (RFC 8446, 4.4.4), which saves a
// round trip. wolfSSL has the keys by then, and goes on retransmitting the Finished.
int writeAfterFinished(WOLFSSL* ssl, const uint8_t* data, int size) {
  const AsIfAcknowledged meanwhile(ssl);
  return wolfSSL_write(ssl, data, size);
}

// Until the ACK has come, wolfSSL decrypts a record, holds it back, and loses it at the next one.
int readAfterFinished(WOLFSSL* ssl, uint8_t* out, int capacity) {
  if (ssl->buffers.clearOutputBuffer.length == 0) {
    const int result = wolfSSL_read(ssl, out, capacity);
    if (result > 0 || ssl->buffers.clearOutputBuffer.length == 0) return result;
  }
  const AsIfAcknowledged meanwhile(ssl);
  return wolfSSL_read(ssl, out, capacity);
}

}  // namespace detail
}  // namespace qentropy
