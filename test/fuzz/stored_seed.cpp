// The input is the sleep memory and both slots, each after a byte that says what state it is in.
#include <QEntropy/pool/SeedStore.h>

#include "Require.h"

using namespace qentropy;
using namespace qentropy::detail;

namespace {

struct Slot {
  uint8_t state;  // two bits of Storage::Result; 4: give it a right checksum; 8: writes fail
  uint8_t record[Storage::RecordSize];
};

struct Flash final : Storage {
  Result read(uint8_t slot, uint8_t record[RecordSize]) override {
    memcpy(record, slots[slot].record, RecordSize);
    return static_cast<Result>((slots[slot].state & 3) % 3);
  }

  bool write(uint8_t slot, const uint8_t record[RecordSize]) override {
    if (slots[slot].state & 8) return false;
    slots[slot].state = Found;
    memcpy(slots[slot].record, record, RecordSize);
    return true;
  }

  bool holdsSeed(uint8_t slot) {
    uint8_t record[RecordSize];
    return read(slot, record) == Found && pullSeedRecord(record) != nullptr;
  }

  Slot slots[3] = {};
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Flash flash;
  if (size > 0) memcpy(flash.slots, data, size < sizeof flash.slots ? size : sizeof flash.slots);
  for (Slot& slot : flash.slots) {
    if (slot.state & 4) {
      Writer(slot.record + SeedRecordChecked, 4)
          .pushNumber(crc32(slot.record, SeedRecordChecked), 4);
    }
  }
  SleepMemory sleep = {};
  memcpy(sleep.record, flash.slots[2].record, sizeof sleep.record);
  Flash before = flash;
  const bool woke = pullSeedRecord(sleep.record) != nullptr;

  Pool pool;
  const Status status = SeedStore().restore(pool, &flash, sleep, nullptr, 0);
  require(!pool.full());
  if (!status.ok()) return 0;
  require(woke || before.holdsSeed(0) || before.holdsSeed(1));
  // Only what was a seed must change: the rest of the input may hold the new record by design.
  require(!woke || memcmp(sleep.record, before.slots[2].record, sizeof sleep.record) != 0);
  for (uint8_t slot = 0; slot < 2 && !woke; slot++) {
    require(flash.holdsSeed(slot));
    require(!before.holdsSeed(slot) ||
            memcmp(flash.slots[slot].record, before.slots[slot].record, Storage::RecordSize) != 0);
  }
  return 0;
}
