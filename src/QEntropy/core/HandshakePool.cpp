#include "HandshakePool.h"

#include "../dtls/Wolfssl.h"

namespace qentropy {
namespace detail {
namespace {

Reservoir* seeding = nullptr;  // wolfSSL's callback has no context

int handshakeSeed(OS_Seed*, byte* out, word32 size) {
  return seeding->drawForHandshake(out, size).ok() ? 0 : RNG_FAILURE_E;
}

}  // namespace

Status HandshakePool::share(Seed sketchSeed) {
  const Status status = startWolfssl();
  seedWolfsslFrom(sketchSeed);
  return status;
}

Status HandshakePool::beginHandshakeSeed() {
  reservoir_.catchUp();
  const Status status = reservoir_.readiness();
  seeding = &reservoir_;
  if (status.ok()) seedWolfsslFrom(handshakeSeed);
  return status;
}

// A server's bytes earn no credit: they arrive only once the pool is ready, and rest on that.
void HandshakePool::deliver(Origin origin, const uint8_t* data, size_t size) {
  reservoir_.add(origin, data, size, 0);
}

uint32_t HandshakePool::noise() {
  uint32_t word = 0;
  board_.trng(&word, sizeof word);
  return word;
}

}  // namespace detail
}  // namespace qentropy
