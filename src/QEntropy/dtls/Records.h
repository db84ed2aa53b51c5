#pragma once

#include "../support/Cursor.h"

namespace qentropy {
namespace detail {

// RFC 9147, 4.
inline bool pullRecord(Reader& reader) {
  enum : uint32_t { Alert = 21, Handshake = 22, Ack = 26 };
  enum : uint32_t { Unified = 0x20, LongSequence = 0x08, HasLength = 0x04 };

  const uint32_t first = reader.pullNumber(1);
  if ((first & 0xF0) == Unified) {  // we use no connection id
    reader.pull(first & LongSequence ? 2 : 1);
    reader.pull(first & HasLength ? reader.pullNumber(2) : reader.left());
    return reader.ok();
  }
  const uint32_t version = reader.pullNumber(2);
  const uint32_t epoch = reader.pullNumber(2);
  reader.pull(6);
  reader.pull(reader.pullNumber(2));
  return reader.ok() && (first == Alert || first == Handshake || first == Ack) &&
         version >> 8 == 0xFE && epoch == 0;
}

// Whether a datagram is DTLS 1.3 from end to end. wolfSSL ends a handshake over some that are not.
inline bool isRunOfRecords(const uint8_t* data, size_t size) {
  for (Reader reader(data, size); reader.left() > 0;) {
    if (!pullRecord(reader)) return false;
  }
  return true;
}

}  // namespace detail
}  // namespace qentropy
