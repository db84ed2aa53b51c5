#pragma once

#include <stddef.h>

namespace rv32 {

// Bytes allocated, each block rounded up to four. The allocator's own headers are left out.
struct HeapUse {
  size_t now;
  size_t peak;
};

extern HeapUse heapUse;

}  // namespace rv32
