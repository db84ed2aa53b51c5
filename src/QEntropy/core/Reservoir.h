#pragma once

#include "../client/Remote.h"
#include "../pool/TrngSample.h"
#include "Board.h"
#include "DirectAge.h"
#include "Readiness.h"
#include "Statistics.h"

namespace qentropy {
namespace detail {

// The pool on a board, with its readiness, its stored seed and its counts. Any task may call it.
class Reservoir {
 public:
  using Listener = void (*)();
  using NoiseReader = bool (*)(void* out, size_t size);

  explicit Reservoir(Board& board);

  void setStorage(Storage* storage);
  void requireDirect(uint32_t maxAgeMs);
  // It is called whenever a ready pool has gained entropy, and may draw.
  void setListener(Listener listener);

  // Questions. They change nothing.
  bool started() const;
  Status readiness() const;
  Status outputAllowed() const;  // readiness, and requireDirect()
  uint64_t drawnBytes() const;   // since the last cold boot
  Statistics statistics() const;

  // `firstSecret` may be null. A second call adds it and keeps the pool.
  Status start(const uint8_t* firstSecret);
  void stop();

  // Takes what the board has come to offer, its storage and its radio's noise, and puts new credit
  // into the seeds. It may write the flash.
  void catchUp();

  Status add(Origin origin, const void* data, size_t size, uint32_t bits);
  bool stir();  // adds what the chip's generator gives now; true if that earned credit
  Status addChipNoise(NoiseReader readWithoutRadio);
  void recordRefill(Status result, const Remote::Outcome& outcome);

  // Each zeroes the buffer unless it returns Ok. Only the first obeys requireDirect().
  Status draw(void* out, size_t size);
  Status drawForHandshake(void* out, size_t size);
  // For the core's own libraries, so Wi-Fi's tasks call it: it never waits for the Wi-Fi driver.
  Status drawForSystem(void* out, size_t size);

 private:
  // Work that a later call has to do.
  enum Chore : uint8_t { FinishBoot = 1, SaveCredit = 2, SaveRefill = 4 };

  bool owes(Chore chore) const;
  bool takeOn(Chore chore);
  void finishBoot(Lock::Patience patience);
  void noteRestored(Status restored);
  void save(Chore chore, Lock::Patience patience);
  void announceGain();
  bool addChipSample(const TrngSample& sample, bool noisy);
  bool chipWillDo();
  void count(Origin origin, size_t size);
  Status drawIf(Status allowed, void* out, size_t size);
  void countDrawn(size_t size);

  Board& board_;

  Mutex& seedsMutex_;
  SeedStore seeds_;
  Storage* storage_;
  Listener listener_ = nullptr;

  Mutex& mutex_;  // for all below
  Pool pool_;
  Readiness readiness_;
  DirectAge direct_;
  Statistics statistics_;
  Millis lastRefill_ = 0;
  uint32_t directMaxAgeMs_ = 0;
  uint8_t chores_ = 0;
};

}  // namespace detail
}  // namespace qentropy
