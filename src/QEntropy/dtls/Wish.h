#pragma once

#include <stdint.h>

namespace qentropy {
namespace detail {

// What an enrolled device's hello says about the refill, as one more cipher suite from the range
// for private use. The PSK's binder covers it, and a server that does not know it passes it over.
// The values from 1 to MostEarlyBytes ask for so many direct bytes with the server's first flight.
enum class Wish : int8_t { None = -1, RequestFollows = 0 };

constexpr uint16_t MostEarlyBytes = 64;

}  // namespace detail
}  // namespace qentropy
