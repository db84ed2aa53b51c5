#include "Failure.h"

#include "Wolfssl.h"

namespace qentropy {
namespace detail {
namespace {

Status explainAlert(int alert, const ModeRules& rules) {
  switch (alert) {
    case close_notify:
      return Status::ConnectionClosed;
    case unknown_psk_identity:
      return Status::UnknownDevice;
    case decrypt_error:
    case illegal_parameter:
      return rules.mismatch;
    case access_denied:
      return Status::RateLimited;
    case certificate_required:
      return Status::CertificateRequired;
    case bad_certificate:
    case unsupported_certificate:
    case certificate_revoked:
    case certificate_expired:
    case certificate_unknown:
    case unknown_ca:
      return Status::CertificateRefused;
    case handshake_failure:
    case insufficient_security:
      return Status::NoCommonGroup;
    default:
      return Status::HandshakeFailed;
  }
}

}  // namespace

Status explain(WOLFSSL* ssl, int result, const ModeRules& rules) {
  switch (wolfSSL_get_error(ssl, result)) {
    case WOLFSSL_ERROR_WANT_READ:
    case APP_DATA_READY:
      return Status::Pending;
    case WOLFSSL_ERROR_ZERO_RETURN:
      return Status::ConnectionClosed;
    case MEMORY_E:
    case MEMORY_ERROR:
      return Status::OutOfMemory;
    case ASN_NO_SIGNER_E:
    case ASN_SELF_SIGNED_E:
    case ASN_SIG_CONFIRM_E:
      return rules.preSharedKey ? Status::UnknownDevice : Status::WrongCa;
    case DTLS_SIZE_ERROR:
      return Status::MtuTooSmall;
    case DOMAIN_NAME_MISMATCH:
      return Status::WrongName;
    case FATAL_ERROR: {
      WOLFSSL_ALERT_HISTORY alerts;
      wolfSSL_get_alert_history(ssl, &alerts);
      return explainAlert(alerts.last_rx.code, rules);
    }
    default:
      return Status::HandshakeFailed;
  }
}

}  // namespace detail
}  // namespace qentropy
