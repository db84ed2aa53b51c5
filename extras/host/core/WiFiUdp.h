#pragma once

#include <deque>
#include <vector>

#include "Udp.h"

// A real socket with the ESP32's limits.
class WiFiUDP : public UDP {
 public:
  static constexpr size_t MaxPacketSize = 1460;
  static constexpr size_t QueueLength = 6;

  ~WiFiUDP() override { WiFiUDP::stop(); }

  uint8_t begin(IPAddress address, uint16_t port);
  uint8_t begin(uint16_t port) override { return begin(IPAddress(), port); }
  void stop() override;

  int beginPacket(IPAddress address, uint16_t port) override;
  int beginPacket(const char* host, uint16_t port) override;
  size_t write(uint8_t byte) override;
  size_t write(const uint8_t* data, size_t size) override;
  using Print::write;
  int endPacket() override;

  int parsePacket() override;
  int available() override { return static_cast<int>(in_.size()); }
  int read() override;
  int read(unsigned char* out, size_t capacity) override;
  int read(char* out, size_t capacity) override {
    return read(reinterpret_cast<unsigned char*>(out), capacity);
  }
  int peek() override { return in_.empty() ? -1 : in_.front(); }
  void flush() override {}  // some versions drop the packet here, so nothing may count on it
  IPAddress remoteIP() override { return remote_; }
  uint16_t remotePort() override { return remotePort_; }

 private:
  struct Packet {
    IPAddress address;
    uint16_t port;
    std::vector<uint8_t> data;
  };
  struct Endpoint;

  void fillQueue();

  int socket_ = -1;
  IPAddress remote_;  // one for both directions, as on the ESP32
  uint16_t remotePort_ = 0;
  std::vector<uint8_t> out_;
  std::vector<uint8_t> in_;
  std::deque<Packet> queue_;
};
