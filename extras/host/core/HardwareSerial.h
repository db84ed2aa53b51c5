#pragma once

#include "Stream.h"

// Standard input and output.
class HardwareSerial : public Stream {
 public:
  void begin(unsigned long) {}
  size_t setRxBufferSize(size_t size) { return size; }
  explicit operator bool() const { return true; }

  size_t write(uint8_t byte) override { return write(&byte, 1); }
  size_t write(const uint8_t* data, size_t size) override;
  using Print::write;
  int available() override { return peek() >= 0; }
  int read() override;
  int peek() override;

 private:
  int next_ = -1;
};

extern HardwareSerial Serial;
