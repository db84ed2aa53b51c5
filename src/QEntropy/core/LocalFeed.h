#pragma once

#include "../pool/SourceMonitor.h"
#include "Reservoir.h"

namespace qentropy {
namespace detail {

// Gives the reservoir the bytes of a source on the board. Only a sketch that adds one links the
// health tests.
class LocalFeed {
 public:
  void attach(Source& source, uint8_t bitsPerByte) {
    monitor_ = SourceMonitor(source, bitsPerByte);
    read_ = readTested;
  }

  bool attached() const { return read_ != nullptr; }

  Status read(Reservoir& reservoir, size_t size) { return read_(monitor_, reservoir, size); }

 private:
  static Status readTested(SourceMonitor& monitor, Reservoir& reservoir, size_t size) {
    Secret<Source::PacketSize> packet;
    Status status;
    for (size_t done = 0; status.ok() && done < size; done += packet.size()) {
      status = monitor.read(packet.bytes);
      if (status.ok()) {
        status = reservoir.add(Origin::LocalSource, packet.bytes, packet.size(),
                               monitor.bitsPerPacket());
      }
    }
    monitor.rest();
    return status;
  }

  SourceMonitor monitor_;
  decltype(&readTested) read_ = nullptr;
};

}  // namespace detail
}  // namespace qentropy
