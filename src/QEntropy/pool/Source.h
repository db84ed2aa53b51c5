#pragma once

#include <stddef.h>
#include <stdint.h>

namespace qentropy {

// A noise source on the board, such as a QRNG chip behind its vendor's driver.
class Source {
 public:
  static constexpr size_t PacketSize = 16;

  // Fills the packet with fresh bytes. False if the hardware did not answer or reported a fault.
  virtual bool read(uint8_t packet[PacketSize]) = 0;

 protected:
  ~Source() = default;
};

}  // namespace qentropy
