#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "WString.h"

#define DEC 10
#define HEX 16

class Print {
 public:
  virtual ~Print() = default;

  virtual size_t write(uint8_t byte) = 0;
  virtual size_t write(const uint8_t* data, size_t size) = 0;
  size_t write(const char* text) { return write(text, strlen(text)); }
  size_t write(const char* text, size_t size) {
    return write(reinterpret_cast<const uint8_t*>(text), size);
  }
  virtual void flush() {}

  size_t printf(const char* format, ...) __attribute__((format(printf, 2, 3)));

  size_t print(const char* text) { return write(text); }
  size_t print(const String& text) { return write(text.c_str()); }
  size_t print(char c) { return write(static_cast<uint8_t>(c)); }
  size_t print(double value, int digits = 2) { return printf("%.*f", digits, value); }
  size_t print(unsigned long long value, int base = DEC) {
    return printf(base == HEX ? "%llX" : "%llu", value);
  }
  size_t print(long long value, int base = DEC) {
    return printf(base == HEX ? "%llX" : "%lld", value);
  }
  size_t print(unsigned long value, int base = DEC) { return print(value + 0ULL, base); }
  size_t print(unsigned value, int base = DEC) { return print(value + 0ULL, base); }
  size_t print(long value, int base = DEC) { return print(value + 0LL, base); }
  size_t print(int value, int base = DEC) { return print(value + 0LL, base); }

  size_t println() { return write("\n"); }
  template <typename... Arguments>
  size_t println(const Arguments&... arguments) {
    const size_t size = print(arguments...);
    return size + println();
  }
};
