#pragma once

#include "ModeRules.h"

namespace qentropy {
namespace detail {

// What a wolfSSL call that returned `result` means to us: Pending if it only lacks a datagram.
Status explain(WOLFSSL* ssl, int result, const ModeRules& rules);

}  // namespace detail
}  // namespace qentropy
