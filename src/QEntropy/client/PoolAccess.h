#pragma once

#include "../Status.h"
#include "../pool/Pool.h"

namespace qentropy {
namespace detail {

// What the network code may do with the pool.
class PoolAccess {
 public:
  // Adds what the TRNG gives now.
  virtual void stir() = 0;

  // Makes wolfSSL draw on the pool until shareWithSketch(). Fails unless the pool is ready:
  // whoever can predict our ML-KEM key can read or replay the refill.
  virtual Status beginHandshakeSeed() = 0;
  // Makes it draw as the sketch does. Fails if wolfSSL cannot start, or was built with other flags.
  virtual Status shareWithSketch() = 0;

  virtual Status drawSecret(uint8_t* out, size_t size) = 0;
  virtual void deliver(Origin origin, const uint8_t* data, size_t size) = 0;

  // For jitter and message ids. Not secret.
  virtual uint32_t noise() = 0;

 protected:
  ~PoolAccess() = default;
};

}  // namespace detail
}  // namespace qentropy
