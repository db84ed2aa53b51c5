// What QEntropySystem.h calls.
#pragma once

#include <stddef.h>

namespace qentropy {
namespace detail {

// The pool's bytes, mixed with the chip's. False if neither can be trusted.
bool drawForSystem(void* out, size_t size);
// For a caller that cannot fail: it runs the failure handler until there are bytes.
void drawForSystemOrFail(void* out, size_t size);

void onPoolGain(void (*listener)());
// Whether the global constructors are sure to have run.
bool booted();

}  // namespace detail
}  // namespace qentropy
