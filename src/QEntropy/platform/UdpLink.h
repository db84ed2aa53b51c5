#pragma once

#include <WiFi.h>
#include <WiFiUdp.h>

#include "../dtls/Link.h"

namespace qentropy {
namespace detail {

// A Link over the ESP32's own sockets, or over any Arduino UDP.
class UdpLink final : public Link {
 public:
  void setTransport(UDP& udp) { udp_ = &udp; }  // only while closed
  const IPAddress& address() const { return address_; }

  Status open(const char* host, uint16_t port) override;
  void close() override;
  bool down() const override;
  Status relocate(const char* name) override;
  void write(const uint8_t* data, size_t size, size_t mtu) override;
  void flush() override;
  bool next() override;
  size_t read(uint8_t* out, size_t capacity) override;

 private:
  Status openOwnSocket(const char* host, bool numeric);
  Status lookUp(const char* name, IPAddress& address);
  Status bind();
  void discard();

  WiFiUDP own_;
  UDP* udp_ = &own_;
  IPAddress address_;
  const char* name_ = nullptr;  // set if the transport has to look the host up itself
  size_t written_ = 0;
  size_t unread_ = 0;
  uint16_t port_ = 0;
  bool resolving_ = false;
  bool open_ = false;
};

}  // namespace detail
}  // namespace qentropy
