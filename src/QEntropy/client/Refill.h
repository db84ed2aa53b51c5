#pragma once

#include "../coap/Exchange.h"
#include "Connection.h"

namespace qentropy {
namespace detail {

// One refill from one server. All its transitions are in Refill.cpp.
class Refill {
 public:
  Refill(Link& link, PoolAccess& pool, const Settings& settings)
      : connection_(link, pool, settings), pool_(pool), settings_(settings) {}

  void start(const Server& server, uint16_t size, uint32_t timeoutMs, Pace pace, Millis now);
  Status poll(Millis now);  // Pending until the refill has ended
  void disconnect() { connection_.close(); }

  Group group() const { return connection_.group(); }
  uint32_t retryAfterSeconds() const { return retryAfter_; }  // from a refusal; otherwise zero

 private:
  enum class State : uint8_t { Connecting, Draining, Requesting };

  Status step(Millis now);
  Status connect(Millis now);
  Status drain();
  Status request();
  Status sendRequest();
  Status receive();
  Status checkTimer(Millis now);
  Status accept(const coap::Message& response);
  Status recover(Status failure);
  Status finish(Status result);
  Path path() const { return settings_.directOnly ? Path::Direct : server_->path; }

  Connection connection_;
  coap::Exchange exchange_;
  PoolAccess& pool_;
  const Settings& settings_;
  const Server* server_ = nullptr;
  Deadline deadline_;
  uint32_t requests_ = 0;  // on this connection
  uint32_t retryAfter_ = 0;
  uint16_t size_ = 0;
  State state_ = State::Connecting;
  uint8_t restarts_ = 0;
  bool reused_ = false;           // the connection is from an earlier refill
  bool handshakeUnused_ = false;  // its entropy has not gone to the pool yet
  bool answered_ = false;
  Status trouble_;  // what to report, should time run out
};

}  // namespace detail
}  // namespace qentropy
