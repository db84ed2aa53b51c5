#pragma once

#include <stddef.h>
#include <stdint.h>

#include "../Status.h"

namespace qentropy {
namespace detail {

// Datagrams to and from one server. No call waits, and a failure to send is just loss.
class Link {
 public:
  // Returns Pending while the name is being looked up; call it again with the same arguments.
  virtual Status open(const char* host, uint16_t port) = 0;
  virtual void close() = 0;
  // Whether the board is known to have lost its network.
  virtual bool down() const { return false; }
  // Looks the name up, and sends to its address from then on. Pending until the answer is in; Ok
  // only if the address is another one.
  virtual Status relocate(const char* /* name */) { return Status::HostNotFound; }

  // Adds records to the datagram being built, or starts another if it would outgrow the MTU.
  virtual void write(const uint8_t* data, size_t size, size_t mtu) = 0;
  virtual void flush() = 0;

  // Flushes, then moves to the next datagram that has arrived; false if there is none.
  virtual bool next() = 0;
  // The current datagram, once. Zero after that, and for one that is foreign or does not fit.
  virtual size_t read(uint8_t* out, size_t capacity) = 0;

 protected:
  ~Link() = default;
};

}  // namespace detail
}  // namespace qentropy
