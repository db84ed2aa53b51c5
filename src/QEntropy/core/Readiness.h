#pragma once

#include "../Status.h"

namespace qentropy {
namespace detail {

// Whether the pool's output is safe, and why. All its transitions are in Readiness.cpp.
class Readiness {
 public:
  enum class State : uint8_t {
    // No pool
    Stopped,
    Broken,  // the self-test failed
    // A pool with nothing that it can trust
    Unseeded,
    AwaitingStorage,  // begin() came before the core had started NVS
    StorageFailed,
    // Ready; each has all that the one before has
    Seeded,    // by a seed from an earlier boot, which has been replaced
    Credited,  // by 256 credited bits of this boot
    ChipFed,   // of which the chip's generator has given 256
  };

  enum class Event : uint8_t {
    Stop,
    SelfTestFailed,
    SelfTestPassed,
    NoSeed,
    StorageNotStarted,
    StorageFailed,
    SeedReplaced,
    CreditFull,
    ChipCredited,
  };

  // Returns whether the state has changed.
  bool handle(Event event);

  State state() const { return state_; }
  bool started() const { return state_ >= State::Unseeded; }
  bool ready() const { return state_ >= State::Seeded; }
  // Even a pool that is ready takes its first chance at the chip's noise.
  bool wantsChipNoise() const { return started() && state_ != State::ChipFed; }
  Status status() const;  // Ok, or why there is no output

 private:
  State state_ = State::Stopped;
};

}  // namespace detail
}  // namespace qentropy
