#pragma once

#include <stdint.h>

namespace qentropy {
namespace detail {

// A hello with a pre-shared key can say that the server's first flight will be the whole refill,
// by one more cipher suite from the range for private use. The key's binder covers it, and a server
// that does not know it passes it over. The values from 1 to MostEarlyBytes also ask for so many
// direct bytes in that flight.
enum class Wish : int8_t { None = -1, HandshakeAlone = 0 };

constexpr uint16_t MostEarlyBytes = 64;

}  // namespace detail
}  // namespace qentropy
