#pragma once

#include "../Status.h"

namespace qentropy {
namespace detail {

// Whether lwIP has an interface whose link is up. A socket call before it has started crashes the
// chip.
bool networkUp();

// Looks up an IPv4 address, in network order, without waiting: the core's own look-up blocks for
// seconds. Returns Pending until the answer is in. One caller at a time. `polling` is false for
// a first call, which must not take an old answer that nobody waited for.
Status resolve(const char* host, bool polling, uint32_t& address);

}  // namespace detail
}  // namespace qentropy
