#pragma once

#include <stddef.h>
#include <stdint.h>

namespace qentropy {

// Keeps the seed across power cycles, in slots 0 and 1 of RecordSize bytes each. A write that loses
// power may leave anything in its own slot, but must not touch the other.
class Storage {
 public:
  static constexpr size_t RecordSize = 40;

  enum Result : uint8_t {
    Found,
    Empty,  // never written; if in doubt, say Failed
    Failed,
  };

  virtual Result read(uint8_t slot, uint8_t record[RecordSize]) = 0;
  virtual bool write(uint8_t slot, const uint8_t record[RecordSize]) = 0;  // true once durable

 protected:
  ~Storage() = default;
};

}  // namespace qentropy
