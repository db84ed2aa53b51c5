#pragma once

#include "../core/Channel.h"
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

  // Why the last begin() or endPacket() failed, or the connection ended.
  Status status() const { return channel_.status(); }

  // After begin(): the same server and key, at another place.
  Status setAddress(const char* host, uint16_t port) { return channel_.setAddress(host, port); }

  uint8_t begin(uint16_t /* port */) override { return channel_.open(credentials_); }
  void stop() override { channel_.close(); }

  int beginPacket(IPAddress, uint16_t) override { return channel_.beginPacket(); }
  int beginPacket(const char*, uint16_t) override { return channel_.beginPacket(); }
  size_t write(uint8_t byte) override { return channel_.write(&byte, 1); }
  size_t write(const uint8_t* data, size_t size) override { return channel_.write(data, size); }
  using Print::write;
  // Connects if need be. It blocks then, within QEntropy's timeout.
  int endPacket() override { return channel_.endPacket(); }

  int parsePacket() override { return channel_.parsePacket(); }
  int available() override { return channel_.available(); }
  int read() override;
  int read(unsigned char* out, size_t capacity) override { return channel_.read(out, capacity); }
  int read(char* out, size_t capacity) override;
  int peek() override { return channel_.peek(); }
  void flush() override { channel_.skipPacket(); }  // drops the rest of the received packet
  IPAddress remoteIP() override { return link_.address(); }
  uint16_t remotePort() override { return channel_.port(); }

 private:
  const char* credentials_;
  detail::UdpLink link_;
  detail::Channel channel_;
};

}  // namespace qentropy
