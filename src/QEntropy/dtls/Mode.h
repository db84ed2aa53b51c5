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
};

// A mode and its fields, as text from a credentials line.
struct Proofs {
  Mode mode;
  Text identity;
  Text key;
  Text name;
  Text ca;
  Text certificate;
  Text certificateKey;
};

}  // namespace detail
}  // namespace qentropy
