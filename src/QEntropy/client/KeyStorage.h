#pragma once

#include "../pool/Storage.h"

namespace qentropy {

// Keeps the keys that a board gets by joining or by rotation: one record for each fleet, under a
// tag.
class KeyStorage {
 public:
  static constexpr size_t RecordSize = 169;

  // Empty only if the tag has never been written. An invited board then joins as a new device.
  virtual Storage::Result read(uint32_t tag, uint8_t record[RecordSize]) = 0;
  // True once durable. If power is lost, the old record or the new one must be there, whole.
  virtual bool write(uint32_t tag, const uint8_t record[RecordSize]) = 0;

 protected:
  ~KeyStorage() = default;
};

}  // namespace qentropy
