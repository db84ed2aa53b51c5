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
  if (firstSecret != nullptr) {
    pool.add(Origin::Enrolment, firstSecret, SeedSize, 0);
    haveFirstSecret_ = true;
  }
  const uint8_t* seed = pullSeedRecord(sleep.record);
  if (seed == nullptr) return retry(pool);

  pool.add(Origin::SleepSeed, seed, SeedSize, 0);
  holdSavesUntil(now + (sleep.untilSaveMs > WakeMs ? sleep.untilSaveMs - WakeMs : 0), now);
  freeSave_ = false;
  restored_ = true;
  drawRecord(pool, sleep.record);
  return Status::Ok;
}

Status SeedStore::retry(Pool& pool) {
  if (restored_) return Status::Ok;
  nextSave_ = 0;
  freeSave_ = true;
  const Status status = restoreFromStorage(pool);
  restored_ = status.ok();
  if (restored_) drawRecord(pool, sleep_->record);
  return status;
}

Status SeedStore::restoreFromStorage(Pool& pool) {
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
    if (!haveFirstSecret_) return Status::NotReady;
  }
  Secret<Storage::RecordSize> next;
  drawRecord(pool, next.bytes);
  return replaceStored(next.bytes) ? Status::Ok : Status::StorageFailed;
}

bool SeedStore::replaceStored(const uint8_t record[Storage::RecordSize]) {
  Secret<Storage::RecordSize> check;
  for (uint8_t i = 0; i < 2; i++) {
    const uint8_t slot = firstSlot_ ^ i;
    if (!storage_->write(slot, record) || storage_->read(slot, check.bytes) != Storage::Found ||
        memcmp(record, check.bytes, check.size()) != 0) {
      firstSlot_ = slot;
      return false;
    }
  }
  return true;
}

bool SeedStore::renew(Pool& pool, Millis now, Occasion occasion,
                      uint8_t record[Storage::RecordSize]) {
  const bool due = storage_ != nullptr && now >= nextSave_;
  if (due) {
    if (!freeSave_ || occasion != Occasion::LocalEntropy) nextSave_ = now + SaveIntervalMs;
    freeSave_ = false;
    drawRecord(pool, record);
  }
  drawRecord(pool, sleep_->record);
  holdSavesUntil(nextSave_, now);
  return due;
}

void SeedStore::store(const uint8_t record[Storage::RecordSize], Millis now) {
  if (!replaceStored(record)) holdSavesUntil(now + SaveIntervalMs, now);
}

void SeedStore::holdSavesUntil(Millis time, Millis now) {
  nextSave_ = time;
  sleep_->untilSaveMs = time > now ? static_cast<uint32_t>(time - now) : 0;
}

void SeedStore::clear() {
  if (sleep_ != nullptr) wipe(sleep_, sizeof *sleep_);
  *this = SeedStore();
}

}  // namespace detail
}  // namespace qentropy
