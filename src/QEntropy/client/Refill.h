#pragma once

#include "../coap/Exchange.h"
#include "Connection.h"
#include "Keyring.h"

namespace qentropy {
namespace detail {

// One refill from one server. All its transitions are in Refill.cpp.
class Refill {
 public:
  // Without a keyring it neither joins nor takes a new key.
  Refill(Link& link, PoolAccess& pool, const Settings& settings, Keyring* keyring = nullptr)
      : connection_(link, pool, settings), pool_(pool), settings_(settings), keyring_(keyring) {}

  // Builds the hello for a start() with the same server and size. Pending if it has done so now,
  // and Ok if there was no need.
  Status prepare(Server& server, uint16_t size);
  void start(Server& server, uint16_t size, uint32_t timeoutMs, Pace pace, Millis now);
  Status poll(Millis now);  // Pending until the refill has ended
  void disconnect() { connection_.close(); }

  Group group() const { return connection_.group(); }
  uint32_t retryAfterSeconds() const { return retryAfter_; }  // from a refusal; otherwise zero

 private:
  enum class State : uint8_t {
    Connecting,
    Draining,    // a kept connection, of what came since the last refill
    Joining,     // then Connecting again, with the key
    Requesting,  // entropy
    Rotating,    // the refill has its result, and asks for the new key that is waiting
  };

  Status step(Millis now);
  Status connect(Millis now);
  bool acceptEarlyBytes();
  Status drain();
  Status request(State purpose);
  Status sendRequest();
  Status receive();
  Status checkTimer(Millis now);
  Status accept(const coap::Message& response);
  Status acceptEntropy(const coap::Message& response);
  Status acceptJoin(const coap::Message& response);
  Status acceptNewKey(const coap::Message& response);
  Status refusal(const coap::Message& response);
  Status conclude(Status result);
  Status reconnect();
  Status recover(Status failure);
  Status finish(Status result);
  Status refreshKey();
  bool canReuseConnection() const;
  Wish wish() const;
  uint32_t maxRetransmit() const;
  Path path() const { return settings_.directOnly ? Path::Direct : server_->path; }

  Connection connection_;
  coap::Exchange exchange_;
  PoolAccess& pool_;
  const Settings& settings_;
  Keyring* keyring_;
  Server* server_ = nullptr;
  Deadline deadline_;
  uint32_t requests_ = 0;  // on this connection
  uint32_t retryAfter_ = 0;
  uint16_t size_ = 0;
  State state_ = State::Connecting;
  uint8_t restarts_ = 0;
  bool reused_ = false;           // the connection is from an earlier refill
  bool handshakeUnused_ = false;  // its entropy has not gone to the pool yet
  bool answered_ = false;
  bool newKeyWaiting_ = false;
  Status result_;   // while Rotating
  Status trouble_;  // what to report, should time run out
};

}  // namespace detail
}  // namespace qentropy
