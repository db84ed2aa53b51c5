// Each input is tried as messages from a server, and as a plan for one message's options.
#include <QEntropy/coap/Exchange.h>

#include <algorithm>
#include <vector>

#include "Require.h"

using namespace qentropy::detail;

namespace {

// Each message comes after a byte that gives its size.
void tryMessages(const uint8_t* data, size_t size) {
  coap::Exchange exchange;
  exchange.reset(0);
  exchange.start(200, coap::Exchange::MaxRetransmit, 0);
  int responses = 0;
  for (Reader reader(data, size); reader.left() > 0;) {
    const size_t wanted = reader.pullNumber(1);
    const size_t length = std::min(wanted, reader.left());
    const uint8_t* start = reader.pull(length);
    const std::vector<uint8_t> datagram(start, start + length);
    const coap::Exchange::Received received = exchange.receive(datagram.data(), length);
    const coap::Message& message = received.message;
    require((received.answerSize > 0) == (message.type == coap::Type::Confirmable));
    if (received.kind != coap::Exchange::Received::Response) continue;
    require(++responses == 1 && message.tokenSize == 4 &&
            memcmp(message.token, "\0\0\0\1", 4) == 0);
    require(message.payloadSize == 0 ||
            message.payload + message.payloadSize == &datagram.back() + 1);
  }
}

// RFC 7252, section 3.1. Gives the nibble.
uint32_t pushExtended(std::vector<uint8_t>& out, uint32_t value) {
  if (value < 13) return value;
  if (value >= 269) out.push_back(static_cast<uint8_t>((value - 269) >> 8));
  out.push_back(static_cast<uint8_t>(value - (value >= 269 ? 269 : 13)));
  return value >= 269 ? 14 : 13;
}

// Each option has two bytes for its delta and one for its length, and must be read back.
void tryOptions(const uint8_t* data, size_t size) {
  std::vector<uint8_t> datagram = {0x60, coap::Content, 0, 1};
  coap::Message expected;
  uint32_t number = 0;
  for (Reader reader(data, size); reader.left() >= 3 && number <= UINT16_MAX;) {
    const uint32_t delta = reader.pullNumber(2);
    const size_t length = reader.pullNumber(1) * 9 / 8;  // up to the form with two more bytes
    const size_t first = datagram.size();
    datagram.push_back(0);
    const uint32_t high = pushExtended(datagram, delta);
    const uint32_t low = pushExtended(datagram, length);
    datagram[first] = static_cast<uint8_t>(high << 4 | low);
    datagram.insert(datagram.end(), length, coap::PayloadMarker);
    number += delta;
    expected.newKeyWaiting |= number == 65000;
    expected.hasCriticalOption |= number % 2 == 1 && number != 23;
    if (number == 14 && delta > 0 && length <= 4) expected.maxAge = (1ULL << 8 * length) - 1;
  }
  datagram.insert(datagram.end(), {coap::PayloadMarker, 42});

  coap::Message message;
  require(coap::pullMessage(datagram.data(), datagram.size(), message) == (number <= UINT16_MAX));
  if (number > UINT16_MAX) return;
  require(message.newKeyWaiting == expected.newKeyWaiting && message.maxAge == expected.maxAge);
  require(message.hasCriticalOption == expected.hasCriticalOption);
  require(message.payloadSize == 1 && *message.payload == 42);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  tryMessages(data, size);
  tryOptions(data, size);
  return 0;
}
