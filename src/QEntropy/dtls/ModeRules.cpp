#include "ModeRules.h"

#include "Certificates.h"
#include "EnrolledKey.h"

namespace qentropy {
namespace detail {

const ModeRules& rulesOf(Mode mode) {
  // In the order of Mode.
  static const ModeRules Rules[] = {
      {loadEnrolledKey, offerEnrolledKey, true},
      {loadServerCertificate, expectName, false},
      {loadBothCertificates, expectName, false},
  };
  return Rules[static_cast<uint8_t>(mode)];
}

}  // namespace detail
}  // namespace qentropy
