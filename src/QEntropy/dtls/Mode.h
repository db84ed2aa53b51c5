#pragma once

#include <stdint.h>

#include "../support/Text.h"

namespace qentropy {
namespace detail {

// How the two sides prove themselves: the `--mode` of `qeaas enroll`. A new mode needs a row in
// client/Credentials.cpp, which knows its fields, and one in ModeRules.cpp.
enum class Mode : uint8_t {
  Key,          // both, by the device's enrolled key
  Certificate,  // the server, by a certificate; the device stays anonymous
  Mutual,       // both, by certificates
  Kem,          // the server, by its ML-KEM key; the device stays anonymous
  Invitation,   // as Kem, but only to join. The peer's mode is Key from then on
};

#ifdef QENTROPY_KEM
constexpr bool HasKem = true;
#else
constexpr bool HasKem = false;
#endif

// A mode and its fields, as text from a credentials line.
struct Proofs {
  Mode mode;
  Text identity;
  Text key;
  Text name;
  Text ca;
  Text certificate;
  Text certificateKey;
  Text serverKey;
  Text token;
};

}  // namespace detail
}  // namespace qentropy
