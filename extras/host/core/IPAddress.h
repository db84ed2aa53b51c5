#pragma once

#include <stdint.h>
#include <string.h>

enum IPType { IPv4, IPv6 };

class IPAddress {
 public:
  IPAddress() = default;
  IPAddress(IPType type) : type_(type) {}
  IPAddress(uint32_t networkOrder) { memcpy(bytes_, &networkOrder, 4); }
  IPAddress(uint8_t a, uint8_t b, uint8_t c, uint8_t d) : bytes_{a, b, c, d} {}
  IPAddress(IPType type, const uint8_t* bytes) : type_(type) {
    memcpy(bytes_, bytes, type == IPv6 ? 16 : 4);
  }

  bool fromString(const char* text);
  IPType type() const { return type_; }
  uint8_t operator[](int index) const { return bytes_[index]; }
  bool operator==(const IPAddress& other) const {
    return type_ == other.type_ && memcmp(bytes_, other.bytes_, sizeof bytes_) == 0;
  }

 private:
  friend class WiFiUDP;

  IPType type_ = IPv4;
  uint8_t bytes_[16] = {};
};
