#pragma once

#include "../Status.h"
#include "../support/Time.h"
#include "Pool.h"
#include "SeedRecord.h"

namespace qentropy {
namespace detail {

// Memory that survives deep sleep and nothing else. It has no initialisers, which would run again
// on waking.
struct SleepMemory {
  uint8_t record[Storage::RecordSize];
  uint32_t untilSaveMs;
};

// Carries the pool's entropy over resets and deep sleep. One rule keeps outputs from repeating: a
// seed earns credit only after every copy of it has been replaced.
class SeedStore {
 public:
  // Bounds flash wear. A wake counts as WakeMs, since the clock restarts with it.
  static constexpr uint32_t SaveIntervalMs = 60 * 60 * 1000;
  static constexpr uint32_t WakeMs = 60 * 1000;

  enum class Occasion : uint8_t { LocalEntropy, Refill };

  // Mixes in what was kept. Returns Ok if that makes the pool fit for output, and otherwise
  // NotReady or StorageFailed. `firstSecret`, which may be null, counts only while the storage has
  // never been filled.
  Status restore(Pool& pool, Storage* storage, SleepMemory& sleep, const uint8_t* firstSecret,
                 Millis now);

  // For a storage that restore() came too early for. It does nothing if that call did not need it.
  Status retry(Pool& pool);

  // For a pool that is fit for output and has gained entropy. If the flash is due for a new seed
  // too, this draws one into `record` and returns true: give it to store(), which needs no pool.
  bool renew(Pool& pool, Millis now, Occasion occasion, uint8_t record[Storage::RecordSize]);
  void store(const uint8_t record[Storage::RecordSize], Millis now);

  void clear();

 private:
  Status restoreFromStorage(Pool& pool);
  bool replaceStored(const uint8_t record[Storage::RecordSize]);
  void holdSavesUntil(Millis time, Millis now);

  Storage* storage_ = nullptr;
  SleepMemory* sleep_ = nullptr;
  Millis nextSave_ = 0;
  uint8_t firstSlot_ = 0;
  bool haveFirstSecret_ = false;
  bool restored_ = false;
  // A cold boot's first local entropy does not start the wait, so its first refill is saved too.
  bool freeSave_ = true;
};

}  // namespace detail
}  // namespace qentropy
