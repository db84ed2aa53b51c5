#pragma once

#include "../support/Cursor.h"

namespace qentropy {
namespace detail {
namespace coap {

// RFC 7252, sections 3 and 12.
enum class Type : uint8_t { Confirmable, NonConfirmable, Acknowledgement, Reset };

enum Code : uint8_t {
  Empty = 0,
  Get = 1,
  Post = 2,
  Created = 2 << 5 | 1,
  Changed = 2 << 5 | 4,
  Content = 2 << 5 | 5,
  Unauthorized = 4 << 5 | 1,
  Forbidden = 4 << 5 | 3,
  NotAcceptable = 4 << 5 | 6,
  Conflict = 4 << 5 | 9,  // RFC 8132
  PreconditionFailed = 4 << 5 | 12,
  TooManyRequests = 4 << 5 | 29,  // RFC 8516
  ServiceUnavailable = 5 << 5 | 3,
};

enum Option : uint16_t {
  UriPath = 11,
  MaxAge = 14,
  UriQuery = 15,
  Block2 = 23,
  NewKeyWaiting = 65000,  // ours, from the experimental range of section 12.2
};

constexpr uint8_t PayloadMarker = 0xFF;
constexpr size_t HeaderSize = 4;
constexpr size_t MaxMessageSize = 1152;  // section 4.6
constexpr uint32_t DefaultMaxAge = 60;

// The pointers lead into the datagram that was parsed.
struct Message {
  Type type = Type::Reset;
  uint8_t code = Empty;
  uint16_t id = 0;
  const uint8_t* token = nullptr;
  size_t tokenSize = 0;
  uint32_t maxAge = DefaultMaxAge;
  bool hasCriticalOption = false;  // one that we do not know
  bool newKeyWaiting = false;
  const uint8_t* payload = nullptr;
  size_t payloadSize = 0;

  bool isResponse() const { return code >> 5 == 2 || code >> 5 == 4 || code >> 5 == 5; }
};

// False on a format error. The type and id are filled in even then, if the header was sound.
bool pullMessage(const uint8_t* data, size_t size, Message& message);

void pushHeader(Writer& writer, Type type, uint8_t code, uint16_t id, size_t tokenSize);

// For a delta and a value under 13, which is all that our requests need.
void pushShortOption(Writer& writer, uint8_t delta, const char* value, size_t size);

}  // namespace coap
}  // namespace detail
}  // namespace qentropy
