#pragma once

#include "../Status.h"

namespace qentropy {

// Counts since begin().
struct Statistics {
  static constexpr uint32_t Never = UINT32_MAX;

  uint64_t directBytes = 0;  // from a server's QRNG and nothing else
  uint64_t mixedBytes = 0;   // from a server's mixed path, or from a handshake
  uint64_t localBytes = 0;   // from the TRNG while trusted, a Source, or addEntropy()
  uint64_t drawnBytes = 0;   // handed to the sketch
  uint32_t refills = 0;
  uint32_t failures = 0;
  uint32_t lastRefillAgeMs = Never;  // stops at Never - 1, after 49 days
  uint8_t server = 0;                // the last one that delivered, in the order of adding
  const char* group = "none";        // its key exchange
  Status lastError;                  // of the last refill that failed
};

}  // namespace qentropy
