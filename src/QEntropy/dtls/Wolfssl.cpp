// The one file that looks inside wolfSSL's structures, for what its API does not offer.
#include "Wolfssl.h"

#include <wolfssl/internal.h>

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
  if (started) return Status::Ok;
  if (&wc_SetSeed_Cb == nullptr || &wolfSSL_dtls_set_mtu == nullptr ||
      &wolfSSL_export_keying_material == nullptr || wolfSSL_GetObjectSize() != sizeof(WOLFSSL) ||
      wolfSSL_CTX_GetObjectSize() != sizeof(WOLFSSL_CTX)) {
    return Status::StaleBuild;
  }
  started = wolfSSL_Init() == WOLFSSL_SUCCESS;
  return started ? Status::Ok : Status::OutOfMemory;
}

void seedWolfsslFrom(wc_RngSeed_Cb seed) { wc_SetSeed_Cb(seed); }

bool finishedSent(const WOLFSSL* ssl) {
  return ssl->options.handShakeState == HANDSHAKE_DONE && ssl->options.peerAuthGood &&
         (ssl->options.connectState == WAIT_FINISHED_ACK ||
          ssl->options.connectState == FINISHED_DONE);
}

bool negotiatedAsAsked(const WOLFSSL* ssl, uint16_t group, bool enrolled) {
  return ssl->namedGroup == group && !ssl->options.noPskDheKe &&
         (ssl->options.pskNegotiated != 0) == enrolled;
}

bool certificateRequested(const WOLFSSL* ssl) {
  return ssl->msgsReceived.got_certificate_request != 0;
}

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
