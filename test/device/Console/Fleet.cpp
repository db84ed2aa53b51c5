// Addresses, the board's name, and storages of the sketch's own.
#include <map>

#include "Commands.h"

namespace {

using qentropy::Storage;

// It has only what QEntropy 1.0.0 asked of a storage.
struct OldStorage final : Storage {
  Result read(uint8_t slot, uint8_t record[RecordSize]) override {
    std::copy(slots[slot].begin(), slots[slot].end(), record);
    return slots[slot].empty() ? Empty : Found;
  }

  bool write(uint8_t slot, const uint8_t record[RecordSize]) override {
    slots[slot].assign(record, record + RecordSize);
    return ++writes > 0;
  }

  Bytes slots[2];
  long writes = 0;
} oldStorage;

// One of its writes only claims to work.
struct FlakyKeys final : qentropy::KeyStorage {
  Storage::Result read(uint32_t tag, uint8_t record[RecordSize]) override {
    std::copy(records[tag].begin(), records[tag].end(), record);
    return records[tag].empty() ? Storage::Empty : Storage::Found;
  }

  bool write(uint32_t tag, const uint8_t record[RecordSize]) override {
    if (++writes != failing) records[tag].assign(record, record + RecordSize);
    return true;
  }

  std::map<uint32_t, Bytes> records;
  long writes = 0;
  long failing = 0;
} flakyKeys;

const Command All[] = {
    {"set_address",
     [](Call& c) {
       const std::string host = c.text();
       c.put(QEntropy.setAddress(host.c_str(), c.number()));
     }},
    {"add_address",
     [](Call& c) {
       const std::string host = c.text();
       c.put(QEntropy.addAddress(host.c_str(), c.number()));
     }},
    {"name",
     [](Call& c) {
       char name[97];
       c.put(QEntropy.name(name, sizeof name));
       c.put("name", name);
     }},
    {"old_storage",
     [](Call& c) {
       QEntropy.setStorage(&oldStorage);
       c.put("writes", oldStorage.writes);
     }},
    {"own_storage",
     [](Call& c) {
       flakyKeys.failing = c.number();
       QEntropy.setKeyStorage(&flakyKeys);
     }},
    {"own_writes", [](Call& c) { c.put("writes", flakyKeys.writes); }},
};

}  // namespace
