#include "System.h"

#include "Device.h"

namespace qentropy {
namespace detail {

bool drawForSystem(void* out, size_t size) {
  return Device::instance().reservoir.drawForSystem(out, size).ok();
}

void drawForSystemOrFail(void* out, size_t size) {
  Core& core = Device::instance();
  for (Status status; !(status = core.reservoir.drawForSystem(out, size)).ok();)
    core.values.fail(status);
}

void onPoolGain(void (*listener)()) { Device::instance().reservoir.setListener(listener); }

bool booted() { return Device::instance().board.storageStarted(); }

}  // namespace detail
}  // namespace qentropy
