#include "SourceMonitor.h"

#include "../support/Crc32.h"

namespace qentropy {
namespace detail {
namespace {

constexpr size_t StartupPackets = 1024 / Source::PacketSize;
constexpr uint16_t Window = 512;

// For alpha = 2^-40 and 1 to 8 bits a byte.
const uint8_t RepetitionCutoff[] = {41, 21, 15, 11, 9, 8, 7, 6};
const uint16_t ProportionCutoff[] = {336, 201, 123, 78, 51, 35, 26, 19};

}  // namespace

Status SourceMonitor::read(uint8_t packet[Source::PacketSize]) {
  for (size_t left = tests_.startedUp ? 1 : StartupPackets + 1; left > 0; left--) {
    const Status status = readTested(packet);
    if (!status.ok()) {
      tests_ = Tests();
      return status;
    }
  }
  tests_.startedUp = true;
  return Status::Ok;
}

Status SourceMonitor::readTested(uint8_t packet[Source::PacketSize]) {
  if (!source_->read(packet)) return Status::SourceUnreadable;
  for (size_t i = 0; i < Source::PacketSize; i++) {
    if (!passes(packet[i])) return Status::SourceUnhealthy;
  }
  const bool sound = !loops(packet) && tests_.predictors.pass(packet, bits_);
  return sound ? Status::Ok : Status::SourceUnhealthy;
}

bool SourceMonitor::passes(uint8_t sample) {
  Tests& t = tests_;
  if (sample != t.repetitionValue) {
    t.repetitionValue = sample;
    t.repetitionCount = 0;
  }
  t.repetitionCount++;

  if (t.position == 0) {
    t.proportionValue = sample;
    t.proportionCount = 0;
  }
  if (sample == t.proportionValue) t.proportionCount++;
  t.position = (t.position + 1) % Window;

  return t.repetitionCount < RepetitionCutoff[bits_ - 1] &&
         t.proportionCount < ProportionCutoff[bits_ - 1];
}

// A counter, or a driver that returns a stale buffer, can pass both of NIST's tests. Brent's cycle
// search finds it: each packet is compared with the one at the last power of two.
bool SourceMonitor::loops(const uint8_t packet[Source::PacketSize]) {
  Tests& t = tests_;
  const uint32_t checksum = crc32(packet, Source::PacketSize);
  if (t.packets > 0 && (checksum == t.landmark || checksum == t.previous)) return true;
  t.previous = checksum;
  t.packets++;
  if ((t.packets & (t.packets - 1)) == 0) t.landmark = checksum;
  return false;
}

}  // namespace detail
}  // namespace qentropy
