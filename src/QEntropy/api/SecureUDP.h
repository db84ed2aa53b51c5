#pragma once

#include "../client/Connection.h"
#include "../platform/UdpLink.h"

namespace qentropy {

// An Arduino UDP whose datagrams travel in post-quantum DTLS 1.3, for a sketch's own traffic. It
// talks to the server in its credentials alone, whatever address beginPacket() is given. It uses
// QEntropy's pool and settings, so call QEntropy.begin() first. One task at a time.
class SecureUDP : public UDP {
 public:
  static constexpr size_t MaxPacketSize = detail::coap::MaxMessageSize;

  // The text must live until begin() has returned.
  explicit SecureUDP(const char* credentials);
  SecureUDP(const char* credentials, UDP& transport);
  SecureUDP(const SecureUDP&) = delete;
  SecureUDP& operator=(const SecureUDP&) = delete;
  ~SecureUDP() override;

  // Why the last begin() or endPacket() failed, or the connection ended.
  Status status() const { return status_; }

  uint8_t begin(uint16_t ignoredPort) override;
  void stop() override;

  int beginPacket(IPAddress ignored, uint16_t ignoredPort) override;
  int beginPacket(const char* ignored, uint16_t ignoredPort) override;
  size_t write(uint8_t byte) override;
  size_t write(const uint8_t* data, size_t size) override;
  using Print::write;
  int endPacket() override;  // connects if need be; it blocks then, within QEntropy's timeout

  int parsePacket() override;
  int available() override;
  int read() override;
  int read(unsigned char* out, size_t capacity) override;
  int read(char* out, size_t capacity) override;
  int peek() override;
  void flush() override;  // drops the rest of the received packet
  IPAddress remoteIP() override { return link_.address(); }
  uint16_t remotePort() override { return server_.port; }

 private:
  Status connect();
  Status pollConnect(detail::Millis now);
  Status receive();
  void dropReceived();
  void close();

  const char* credentials_;
  detail::Server server_;
  detail::UdpLink link_;
  detail::Connection connection_;
  detail::Millis unansweredSince_ = 0;
  uint32_t unanswered_ = 0;
  uint32_t sent_ = 0;  // on this connection
  size_t outSize_ = 0;
  size_t inSize_ = 0;
  size_t inRead_ = 0;
  bool overflowed_ = false;
  bool held_ = false;  // `in_` has a packet that parsePacket() has not announced
  Status status_ = Status::NotStarted;
  uint8_t out_[MaxPacketSize] = {};
  uint8_t in_[MaxPacketSize] = {};
};

}  // namespace qentropy
