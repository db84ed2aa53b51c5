#pragma once

#include "../support/Crc32.h"
#include "../support/Cursor.h"
#include "Storage.h"

namespace qentropy {
namespace detail {

// Format 1 of a stored seed: "QES", the version, 32 secret bytes, and a CRC-32 of those 36.
constexpr uint32_t SeedRecordHeader = 0x51455301;
constexpr size_t SeedSize = 32;
constexpr size_t SeedRecordChecked = 4 + SeedSize;

inline void pushSeedRecord(uint8_t record[Storage::RecordSize], const uint8_t seed[SeedSize]) {
  Writer writer(record, Storage::RecordSize);
  writer.pushNumber(SeedRecordHeader, 4);
  writer.push(seed, SeedSize);
  writer.pushNumber(crc32(record, SeedRecordChecked), 4);
}

// The seed within the record, or null if the record is damaged or of another format.
inline const uint8_t* pullSeedRecord(const uint8_t record[Storage::RecordSize]) {
  Reader reader(record, Storage::RecordSize);
  if (reader.pullNumber(4) != SeedRecordHeader) return nullptr;
  const uint8_t* seed = reader.pull(SeedSize);
  return reader.pullNumber(4) == crc32(record, SeedRecordChecked) ? seed : nullptr;
}

}  // namespace detail
}  // namespace qentropy
