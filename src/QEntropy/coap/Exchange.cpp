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

void Exchange::start(uint32_t ackTimeoutMs, uint32_t maxRetransmit, uint32_t noise) {
  maxRetransmit_ = maxRetransmit;
  id_++;
  token_++;
  state_ = State::AwaitingAck;
  timer_.start(ackTimeoutMs + noise % (ackTimeoutMs / 2 + 1));
}

Writer Exchange::beginRequest(uint8_t out[MaxRequestSize], Code method, const char* path) const {
  Writer writer(out, MaxRequestSize);
  pushHeader(writer, Type::Confirmable, method, id_, TokenSize);
  writer.pushNumber(token_, TokenSize);
  pushShortOption(writer, UriPath, path, strlen(path));
  return writer;
}

size_t Exchange::post(uint8_t out[MaxRequestSize], const char* path, const uint8_t* payload,
                      size_t size) const {
  Writer writer = beginRequest(out, Post, path);
  if (size > 0) {
    writer.pushNumber(PayloadMarker, 1);
    writer.push(payload, size);
  }
  return writer.size();
}

size_t Exchange::getEntropy(uint8_t out[MaxRequestSize], Path path, uint16_t size) const {
  char query[sizeof "n=65535"];
  char* const end = query + sizeof query;
  char* start = end;
  for (unsigned rest = size; rest > 0; rest /= 10) *--start = static_cast<char>('0' + rest % 10);
  *--start = '=';
  *--start = 'n';

  const char* name = path == Path::Direct ? "direct" : "mixed";
  Writer writer = beginRequest(out, Get, "entropy");
  pushShortOption(writer, 0, name, strlen(name));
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
