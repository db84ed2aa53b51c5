#pragma once

#include "../core/Core.h"
#include "../platform/UdpLink.h"

namespace qentropy {
namespace detail {

// The core on the ESP32. There is one, as there is one stored seed and one wolfSSL.
//
// Each part is made on first use, so that a sketch's own global constructors may call the library,
// and so that a part which no call asks for is not linked.
class Device final : public Core {
 public:
  static Device& instance();
  static UdpLink& link();
  static Servers& servers();

  operator PoolAccess&() { return pool; }  // for the Benchmark example, which runs a Refill itself

 private:
  Device();
};

}  // namespace detail
}  // namespace qentropy
