#include "SeedStore.h"

#include "../support/Wipe.h"

namespace qentropy {
namespace detail {
namespace {

void drawRecord(Pool& pool, uint8_t record[Storage::RecordSize]) {
  Secret<SeedSize> seed;
  pool.drawSeed(seed.bytes);
  pushSeedRecord(record, seed.bytes);
}

}  // namespace

Status SeedStore::restore(Pool& pool, Storage* storage, SleepMemory& sleep,
                          const uint8_t* firstSecret, Millis now) {
  storage_ = storage;
  sleep_ = &sleep;
  if (firstSecret != nullptr) pool.add(Origin::Enrolment, firstSecret, SeedSize, 0);

  if (const uint8_t* seed = pullSeedRecord(sleep.record)) {
    pool.add(Origin::SleepSeed, seed, SeedSize, 0);
    sleep.untilSaveMs = sleep.untilSaveMs > WakeMs ? sleep.untilSaveMs - WakeMs : 0;
    nextSave_ = now + sleep.untilSaveMs;
    freeSave_ = false;
  } else {
    const Status status = restoreFromStorage(pool, firstSecret != nullptr);
    if (!status.ok()) return status;
  }
  drawRecord(pool, sleep.record);
  return Status::Ok;
}

Status SeedStore::restoreFromStorage(Pool& pool, bool haveFirstSecret) {
  if (storage_ == nullptr) return Status::NotReady;
  bool valid[2];
  Storage::Result result[2];
  for (uint8_t slot = 0; slot < 2; slot++) {
    Secret<Storage::RecordSize> record;
    result[slot] = storage_->read(slot, record.bytes);
    const uint8_t* seed = result[slot] == Storage::Found ? pullSeedRecord(record.bytes) : nullptr;
    valid[slot] = seed != nullptr;
    if (valid[slot]) pool.add(Origin::StoredSeed, seed, SeedSize, 0);
  }
  // The only good copy is overwritten last.
  firstSlot_ = valid[0] && !valid[1] ? 1 : 0;

  if (!valid[0] && !valid[1]) {
    // Slot 1 is filled before the first output ever, so while it is empty the first secret is new.
    if (result[1] != Storage::Empty || result[0] == Storage::Failed) return Status::StorageFailed;
    if (!haveFirstSecret) return Status::NotReady;
  }
  return replaceStored(pool) ? Status::Ok : Status::StorageFailed;
}

bool SeedStore::replaceStored(Pool& pool) {
  Secret<Storage::RecordSize> record;
  Secret<Storage::RecordSize> check;
  drawRecord(pool, record.bytes);
  for (uint8_t i = 0; i < 2; i++) {
    const uint8_t slot = firstSlot_ ^ i;
    if (!storage_->write(slot, record.bytes) ||
        storage_->read(slot, check.bytes) != Storage::Found ||
        memcmp(record.bytes, check.bytes, record.size()) != 0) {
      firstSlot_ = slot;
      return false;
    }
  }
  return true;
}

void SeedStore::save(Pool& pool, Millis now, Occasion occasion) {
  if (storage_ != nullptr && now >= nextSave_) {
    const bool free = freeSave_ && occasion == Occasion::LocalEntropy;
    freeSave_ = false;
    if (!replaceStored(pool) || !free) nextSave_ = now + SaveIntervalMs;
  }
  drawRecord(pool, sleep_->record);
  sleep_->untilSaveMs = nextSave_ > now ? static_cast<uint32_t>(nextSave_ - now) : 0;
}

void SeedStore::clear() {
  if (sleep_ != nullptr) wipe(sleep_, sizeof *sleep_);
  *this = SeedStore();
}

}  // namespace detail
}  // namespace qentropy
