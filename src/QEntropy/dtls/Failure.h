#pragma once

#include "../Status.h"

struct WOLFSSL;

namespace qentropy {
namespace detail {

// What a wolfSSL call that returned `result` means to us: Pending if it only lacks a datagram.
Status explain(WOLFSSL* ssl, int result, bool preSharedKey);

}  // namespace detail
}  // namespace qentropy
