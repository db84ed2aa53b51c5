#include "Exchange.h"

namespace qentropy {
namespace detail {
namespace coap {
namespace {

void answer(Exchange::Received& received, Type type) {
  Writer writer(received.answer, sizeof received.answer);
  pushHeader(writer, type, Empty, received.message.id, 0);
  received.answerSize = writer.size();
}

}  // namespace

void Exchange::reset(uint32_t noise) {
  *this = Exchange();
  token_ = noise;
  id_ = static_cast<uint16_t>(noise >> 16);
}

void Exchange::start(Path path, uint16_t size, uint32_t ackTimeoutMs, uint32_t maxRetransmit,
                     uint32_t noise) {
  path_ = path;
  size_ = size;
  maxRetransmit_ = maxRetransmit;
  id_++;
  token_++;
  state_ = State::AwaitingAck;
  timer_.start(ackTimeoutMs + noise % (ackTimeoutMs / 2 + 1));
}

size_t Exchange::request(uint8_t out[MaxRequestSize]) const {
  char query[sizeof "n=65535"];
  char* const end = query + sizeof query;
  char* start = end;
  for (unsigned rest = size_; rest > 0; rest /= 10) *--start = static_cast<char>('0' + rest % 10);
  *--start = '=';
  *--start = 'n';

  const char* path = path_ == Path::Direct ? "direct" : "mixed";
  Writer writer(out, MaxRequestSize);
  pushHeader(writer, Type::Confirmable, Get, id_, TokenSize);
  writer.pushNumber(token_, TokenSize);
  pushShortOption(writer, UriPath, "entropy", strlen("entropy"));
  pushShortOption(writer, 0, path, strlen(path));
  pushShortOption(writer, UriQuery - UriPath, start, end - start);
  return writer.size();
}

Exchange::Timeout Exchange::tick(Millis now) {
  if (state_ != State::AwaitingAck || !timer_.expired(now)) return Timeout::None;
  if (timer_.expiries() <= maxRetransmit_) return Timeout::Retransmit;
  state_ = State::Idle;
  return Timeout::GiveUp;
}

Exchange::Received Exchange::receive(const uint8_t* data, size_t size) {
  Received received;
  const Message& message = received.message;
  if (!pullMessage(data, size, received.message)) {
    received.kind = Received::Malformed;
  } else if (message.type == Type::Acknowledgement || message.type == Type::Reset) {
    received.kind = receiveReply(message);
  } else if (answersRequest(message)) {
    received.kind = finish(message);
  }

  if (message.type == Type::Confirmable) {
    // A duplicate is acknowledged again (section 4.5); anything else is rejected (section 4.2).
    if (received.kind == Received::Response) acknowledgedId_ = message.id;
    answer(received, acknowledgedId_ == message.id ? Type::Acknowledgement : Type::Reset);
  }
  return received;
}

bool Exchange::answersRequest(const Message& message) const {
  return state_ != State::Idle && message.isResponse() && message.tokenSize == TokenSize &&
         Reader(message.token, TokenSize).pullNumber(TokenSize) == token_;
}

Exchange::Received::Kind Exchange::receiveReply(const Message& message) {
  if (state_ != State::AwaitingAck || message.id != id_) return Received::Ignored;
  if (message.type == Type::Reset) {
    if (message.code != Empty) return Received::Malformed;
    state_ = State::Idle;
    return Received::Reset;
  }
  if (message.code == Empty) state_ = State::AwaitingResponse;
  return answersRequest(message) ? finish(message) : Received::Ignored;
}

Exchange::Received::Kind Exchange::finish(const Message& response) {
  if (response.hasCriticalOption) return Received::Malformed;  // section 5.4.1
  state_ = State::Idle;
  return Received::Response;
}

}  // namespace coap
}  // namespace detail
}  // namespace qentropy
