#pragma once

#include "../client/PoolAccess.h"
#include "Reservoir.h"

struct OS_Seed;

namespace qentropy {
namespace detail {

// The reservoir as handshakes use it. Call it with the network's lock held.
class HandshakePool final : public PoolAccess {
 public:
  using Seed = int (*)(OS_Seed*, unsigned char* out, unsigned size);

  // `sketchSeed` is what wolfSSL draws on between handshake steps.
  HandshakePool(Board& board, Reservoir& reservoir, Seed sketchSeed)
      : board_(board), reservoir_(reservoir), sketchSeed_(sketchSeed) {}

  static Status share(Seed sketchSeed);

  void stir() override { reservoir_.stir(); }
  Status beginHandshakeSeed() override;
  Status shareWithSketch() override { return share(sketchSeed_); }
  Status drawSecret(uint8_t* out, size_t size) override {
    return reservoir_.drawForHandshake(out, size);
  }
  void deliver(Origin origin, const uint8_t* data, size_t size) override;
  uint32_t noise() override;

 private:
  Board& board_;
  Reservoir& reservoir_;
  Seed sketchSeed_;
};

}  // namespace detail
}  // namespace qentropy
