// The input is a run of messages, each after a byte that gives its size.
#include <QEntropy/coap/Exchange.h>

#include <algorithm>
#include <vector>

#include "Require.h"

using namespace qentropy::detail;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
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
  return 0;
}
