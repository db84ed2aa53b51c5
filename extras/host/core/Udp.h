#pragma once

#include "IPAddress.h"
#include "Stream.h"

class UDP : public Stream {
 public:
  virtual uint8_t begin(uint16_t port) = 0;
  virtual void stop() = 0;

  virtual int beginPacket(IPAddress address, uint16_t port) = 0;
  virtual int beginPacket(const char* host, uint16_t port) = 0;
  virtual int endPacket() = 0;

  virtual int parsePacket() = 0;
  int read() override = 0;
  virtual int read(unsigned char* out, size_t capacity) = 0;
  virtual int read(char* out, size_t capacity) = 0;
  void flush() override = 0;
  virtual IPAddress remoteIP() = 0;
  virtual uint16_t remotePort() = 0;
};
