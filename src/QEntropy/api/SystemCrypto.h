// Feeds Arduino Crypto's RNG. It has no hook to replace, so the pool is stirred into it: at each
// gain of the pool, and as a noise source that RNG.loop() asks.
#pragma once

#include <NoiseSource.h>
#include <RNG.h>

#include "../support/Wipe.h"
#include "System.h"

namespace qentropy {
namespace detail {

class PoolAsNoise final : public NoiseSource {
 public:
  static void onGain() {
    static PoolAsNoise source;
    static bool attached = false;
    RNG.begin(nullptr);  // or a later call would overwrite what is stirred in
    source.give();
    if (!attached && booted()) {  // RNG's own constructor would forget it
      RNG.addNoiseSource(source);
      attached = true;
    }
  }

  bool calibrating() const override { return false; }

  void stir() override {
    if (!RNG.available(RNGClass::SEED_SIZE)) give();
  }

 private:
  void give() {
    Secret<32> seed;
    if (drawForSystem(seed.bytes, seed.size())) output(seed.bytes, seed.size(), 8 * seed.size());
  }
};

static const bool CryptoFed __attribute__((unused)) = (onPoolGain(PoolAsNoise::onGain), true);

}  // namespace detail
}  // namespace qentropy
