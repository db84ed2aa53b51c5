#pragma once

#include "../Status.h"

namespace qentropy {
namespace detail {

// Whether lwIP has an interface. A socket call before it has started crashes the chip.
bool networkUp();

// Looks up an IPv4 address, in network order, without waiting: the core's own look-up blocks for
// seconds. Returns Pending until the answer is in. One caller at a time.
Status resolve(const char* host, uint32_t& address);

}  // namespace detail
}  // namespace qentropy
