#pragma once

#include "Core.h"

namespace qentropy {
namespace detail {

// A sketch's own packets in a DTLS connection: all of SecureUDP that does not need Arduino.
class Channel {
 public:
  Channel(Core& core, Link& link) : core_(core), connection_(link, core.pool, core.settings) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { close(); }

  bool open(const char* credentials);
  void close();
  Status setAddress(const char* host, uint16_t port);
  Status status() const { return status_; }
  uint16_t port() const { return server_.port; }

  bool beginPacket();
  size_t write(const uint8_t* data, size_t size);
  bool endPacket();

  int parsePacket();
  int available() const;
  int read(unsigned char* out, size_t capacity);
  int peek() const;
  void skipPacket();

 private:
  Status connect();
  Status pollConnect(Millis now);
  Status receive();
  void dropReceived();

  Core& core_;
  Server server_;
  Connection connection_;
  Millis unansweredSince_ = 0;
  uint32_t unanswered_ = 0;
  uint32_t sent_ = 0;  // on this connection
  size_t outSize_ = 0;
  size_t inSize_ = 0;
  size_t inRead_ = 0;
  bool overflowed_ = false;
  bool held_ = false;  // `in_` has a packet that parsePacket() has not announced
  Status status_ = Status::NotStarted;
  uint8_t out_[coap::MaxMessageSize] = {};
  uint8_t in_[coap::MaxMessageSize] = {};
};

}  // namespace detail
}  // namespace qentropy
