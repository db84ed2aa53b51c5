#pragma once

#include "../support/Time.h"
#include "Message.h"

namespace qentropy {
namespace detail {

enum class Path : uint8_t { Mixed, Direct };

namespace coap {

// One confirmable request at a time, by RFC 7252. It does no I/O.
class Exchange {
 public:
  static constexpr size_t MaxRequestSize = 96;
  static constexpr uint32_t MaxRetransmit = 4;

  enum class Timeout : uint8_t { None, Retransmit, GiveUp };

  struct Received {
    enum Kind : uint8_t { Ignored, Malformed, Response, Reset };
    Kind kind = Ignored;
    Message message;
    uint8_t answer[HeaderSize] = {};  // an acknowledgement or a reset to send back
    size_t answerSize = 0;
  };

  // For a new connection. `noise` picks the first message id and token; it need not be secret,
  // since only the authenticated server can answer (section 5.3.1).
  void reset(uint32_t noise);

  // `noise` spreads the first timeout over ACK_RANDOM_FACTOR, 1.5.
  void start(uint32_t ackTimeoutMs, uint32_t maxRetransmit, uint32_t noise);
  // Each writes the request, for its first sending or a later one, and gives its size.
  size_t getEntropy(uint8_t out[MaxRequestSize], Path path, uint16_t size) const;
  size_t post(uint8_t out[MaxRequestSize], const char* path, const uint8_t* payload,
              size_t size) const;
  Timeout tick(Millis now);
  Received receive(const uint8_t* data, size_t size);

 private:
  enum class State : uint8_t { Idle, AwaitingAck, AwaitingResponse };
  static constexpr size_t TokenSize = 4;

  Writer beginRequest(uint8_t out[MaxRequestSize], Code method, const char* path) const;
  bool answersRequest(const Message& message) const;
  Received::Kind receiveReply(const Message& message);
  Received::Kind finish(const Message& response);

  RetransmitTimer timer_;
  uint32_t maxRetransmit_ = MaxRetransmit;
  uint32_t token_ = 0;
  int32_t acknowledgedId_ = -1;  // of the last separate response
  uint16_t id_ = 0;
  State state_ = State::Idle;
};

}  // namespace coap
}  // namespace detail
}  // namespace qentropy
