#include "Device.h"

#include "../dtls/Wolfssl.h"
#include "../platform/Board.h"
#include "Adapters.h"

namespace qentropy {
namespace detail {
namespace {

int handshakeSeed(OS_Seed*, byte* out, word32 size) {
  return Device::instance().reservoir.drawForHandshake(out, size).ok() ? 0 : RNG_FAILURE_E;
}

// Before setup(), so that a sketch that uses wolfSSL too early gets an error and not libc's bytes.
__attribute__((constructor)) void shareAtBoot() { Device::shareWithWolfssl(); }

}  // namespace

Device& Device::instance() {
  static Device device;
  return device;
}

Status Device::shareWithWolfssl() {
  const Status status = startWolfssl();
  seedWolfsslFrom(wolfsslSeed);
  return status;
}

Status Device::beginHandshakeSeed() {
  const Status status = reservoir.checkReady();
  if (status.ok()) seedWolfsslFrom(handshakeSeed);
  return status;
}

void Device::endHandshakeSeed() { shareWithWolfssl(); }

// A server's bytes earn no credit: they arrive only once the pool is ready, and rest on that.
void Device::deliver(Origin origin, const uint8_t* data, size_t size) {
  reservoir.add(origin, data, size, 0);
}

uint32_t Device::noise() {
  uint32_t word = 0;
  board::trng(&word, sizeof word);
  return word;
}

}  // namespace detail
}  // namespace qentropy
