#include "ModeRules.h"

#include "Certificates.h"
#include "EnrolledKey.h"
#include "ServerKem.h"

namespace qentropy {
namespace detail {

const ModeRules& rulesOf(Mode mode) {
  // In the order of Mode.
  static const ModeRules Rules[] = {
      {loadEnrolledKey, offerEnrolledKey, true, Status::WrongKey},
      {loadServerCertificate, expectName, false, Status::HandshakeFailed},
      {loadBothCertificates, expectName, false, Status::HandshakeFailed},
      {loadServerKey, encapsulateToServer, true, Status::WrongServerKey},
      {loadInvitation, encapsulateToServer, true, Status::WrongServerKey},
  };
  return Rules[static_cast<uint8_t>(mode)];
}

}  // namespace detail
}  // namespace qentropy
