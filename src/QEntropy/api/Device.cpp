#include "Device.h"

#include "../platform/Esp32.h"
#include "Adapters.h"

namespace qentropy {
namespace detail {
namespace {

// Before setup(), so that a sketch that uses wolfSSL too early gets an error and not libc's bytes.
__attribute__((constructor)) void shareAtBoot() { HandshakePool::share(wolfsslSeed); }

}  // namespace

Device::Device() : Core(esp32(), wolfsslSeed) {}

Device& Device::instance() {
  static Device device;
  return device;
}

UdpLink& Device::link() {
  static UdpLink only;
  return only;
}

Servers& Device::servers() {
  static Servers only(link(), instance().pool, instance().settings, instance().keyring);
  return only;
}

}  // namespace detail
}  // namespace qentropy
