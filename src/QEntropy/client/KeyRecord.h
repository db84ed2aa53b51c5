#pragma once

#include "../dtls/Peer.h"
#include "../support/Crc32.h"
#include "../support/Cursor.h"
#include "../support/Wipe.h"
#include "KeyStorage.h"

namespace qentropy {
namespace detail {

// Format 1 of a stored key, byte for byte. Texts are padded with zeros.
struct KeyRecord {
  static constexpr uint32_t Header = 0x51454B01;  // "QEK", and the version

  enum Kind : uint8_t { JoinSecret = 1, Key = 2 };

  KeyRecord() = default;
  KeyRecord(const KeyRecord&) = delete;
  KeyRecord& operator=(const KeyRecord&) = delete;
  ~KeyRecord() { wipe(this, sizeof *this); }

  uint8_t* bytes() { return reinterpret_cast<uint8_t*>(this); }

  void seal(Kind newKind) {
    kind = newKind;
    Writer(header, sizeof header).pushNumber(Header, sizeof header);
    Writer(checksum, sizeof checksum).pushNumber(sum(), sizeof checksum);
  }

  bool sound() const {
    return Reader(header, sizeof header).pullNumber(sizeof header) == Header &&
           Reader(checksum, sizeof checksum).pullNumber(sizeof checksum) == sum() &&
           (kind == JoinSecret || kind == Key);
  }

  uint32_t sum() const { return crc32(this, sizeof *this - sizeof checksum); }

  uint8_t header[4] = {};
  uint8_t kind = 0;
  uint8_t secret[Peer::KeySize] = {};
  char identity[Peer::IdentitySize] = {};
  char name[96] = {};
  uint8_t checksum[4] = {};
};

static_assert(sizeof(KeyRecord) == KeyStorage::RecordSize, "a record has no padding");

}  // namespace detail
}  // namespace qentropy
