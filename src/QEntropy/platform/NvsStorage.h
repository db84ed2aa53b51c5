// NVS itself, since Preferences cannot tell a missing namespace from a failed read.
#pragma once

#include "../client/KeyStorage.h"

namespace qentropy {
namespace detail {

// The core starts NVS after the global constructors have run.
bool nvsStarted();

class NvsStorage final : public Storage {
 public:
  Result read(uint8_t slot, uint8_t record[RecordSize]) override;
  bool write(uint8_t slot, const uint8_t record[RecordSize]) override;
};

// NVS keeps a blob's old value until the new one is whole.
class NvsKeyStorage final : public KeyStorage {
 public:
  Storage::Result read(uint32_t tag, uint8_t record[RecordSize]) override;
  bool write(uint32_t tag, const uint8_t record[RecordSize]) override;
};

}  // namespace detail
}  // namespace qentropy
