#pragma once

#include "../Status.h"
#include "Predictors.h"

namespace qentropy {
namespace detail {

// Reads a Source through the health tests of NIST SP 800-90B, 4.4, and tests for a source that
// loops or can be predicted. At first, and after any failure, 1,024 bytes must pass before one is
// given out.
class SourceMonitor {
 public:
  SourceMonitor() = default;
  SourceMonitor(Source& source, uint8_t bitsPerByte) : source_(&source), bits_(bitsPerByte) {}

  uint32_t bitsPerPacket() const { return bits_ * Source::PacketSize; }

  // The packet's content must not be used unless this returns Ok.
  Status read(uint8_t packet[Source::PacketSize]);
  // Call it after a run of reads, so that none of their bytes stay in memory.
  void rest() { tests_.predictors.forget(); }

 private:
  struct Tests {
    Predictors predictors;
    uint32_t packets = 0;
    uint32_t landmark = 0;  // the checksum of an earlier packet
    uint32_t previous = 0;
    uint16_t position = 0;
    uint16_t proportionCount = 0;
    uint8_t proportionValue = 0;
    uint8_t repetitionCount = 0;
    uint8_t repetitionValue = 0;
    bool startedUp = false;
  };

  Status readTested(uint8_t packet[Source::PacketSize]);
  bool passes(uint8_t sample);
  bool loops(const uint8_t packet[Source::PacketSize]);

  Source* source_ = nullptr;
  uint8_t bits_ = 0;  // the claimed min-entropy of a byte, 1 to 8
  Tests tests_;
};

}  // namespace detail
}  // namespace qentropy
