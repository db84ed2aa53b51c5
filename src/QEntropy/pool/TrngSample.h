#pragma once

#include "../support/Wipe.h"

namespace qentropy {
namespace detail {

// 64 bytes of the chip's own generator. It reports nothing about itself, so they get half credit.
struct TrngSample : Secret<64> {
  // False for a generator that is stuck, counts, or runs through a few words. Its output is
  // whitened, so a sound one has about 57 different bytes here, and as many different steps from
  // byte to byte and from word to word. It fails about once in 10^9 samples, and is then read
  // again.
  bool lively() const {
    return variety(0) >= Enough && variety(1) >= Enough && variety(4) >= Enough;
  }

 private:
  static constexpr unsigned Enough = 38;

  // How many different values the bytes have, each less the one `lag` before it unless that is 0.
  unsigned variety(size_t lag) const {
    uint32_t seen[8] = {};
    unsigned count = 0;
    for (size_t i = lag; i < size(); i++) {
      const uint8_t value = bytes[i] - (lag > 0 ? bytes[i - lag] : 0);
      count += ~seen[value / 32] >> value % 32 & 1;
      seen[value / 32] |= uint32_t{1} << value % 32;
    }
    wipe(seen, sizeof seen);
    return count;
  }
};

}  // namespace detail
}  // namespace qentropy
