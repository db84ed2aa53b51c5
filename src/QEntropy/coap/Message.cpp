#include "Message.h"

namespace qentropy {
namespace detail {
namespace coap {
namespace {

constexpr uint32_t Version = 1;
constexpr size_t MaxTokenSize = 8;

// Section 3.1: a nibble of 13 or 14 announces one or two more bytes; 15 is reserved.
bool pullExtended(Reader& reader, uint32_t& value) {
  if (value == 15) return false;
  if (value == 14) {
    value = 269 + reader.pullNumber(2);
  } else if (value == 13) {
    value = 13 + reader.pullNumber(1);
  }
  return reader.ok();
}

bool pullOptionsAndPayload(Reader& reader, Message& message) {
  uint32_t number = 0;
  while (reader.left() > 0) {
    const uint32_t first = reader.pullNumber(1);
    if (first == PayloadMarker) {
      message.payloadSize = reader.left();
      message.payload = reader.pull(message.payloadSize);
      return message.payloadSize > 0;
    }
    uint32_t delta = first >> 4;
    uint32_t length = first & 0x0F;
    if (!pullExtended(reader, delta) || !pullExtended(reader, length)) return false;
    number += delta;
    if (number > UINT16_MAX) return false;
    // The first block of a reply (RFC 7959) is just a short reply.
    if (number & 1 && number != Block2) message.hasCriticalOption = true;
    if (number == NewKeyWaiting) message.newKeyWaiting = true;
    // An elective option that is too long, or repeated, is ignored (sections 5.4.3 and 5.4.5).
    if (number == MaxAge && delta > 0 && length <= 4) {
      message.maxAge = reader.pullNumber(length);
    } else {
      reader.pull(length);
    }
  }
  return reader.ok();
}

}  // namespace

bool pullMessage(const uint8_t* data, size_t size, Message& message) {
  message = Message();
  Reader reader(data, size);
  const uint32_t header = reader.pullNumber(HeaderSize);
  if (header >> 30 != Version) return false;
  message.type = static_cast<Type>(header >> 28 & 3);
  message.tokenSize = header >> 24 & 0x0F;
  message.code = static_cast<uint8_t>(header >> 16);
  message.id = static_cast<uint16_t>(header);
  if (message.code == Empty) return size == HeaderSize && message.tokenSize == 0;
  if (message.tokenSize > MaxTokenSize) return false;
  message.token = reader.pull(message.tokenSize);
  return pullOptionsAndPayload(reader, message);
}

void pushHeader(Writer& writer, Type type, uint8_t code, uint16_t id, size_t tokenSize) {
  writer.pushNumber(Version << 6 | static_cast<uint32_t>(type) << 4 | tokenSize, 1);
  writer.pushNumber(code, 1);
  writer.pushNumber(id, 2);
}

void pushShortOption(Writer& writer, uint8_t delta, const char* value, size_t size) {
  writer.pushNumber(delta << 4 | size, 1);
  writer.push(value, size);
}

}  // namespace coap
}  // namespace detail
}  // namespace qentropy
