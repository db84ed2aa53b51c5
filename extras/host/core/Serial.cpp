#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

#include "Arduino.h"

HardwareSerial Serial;

size_t Print::printf(const char* format, ...) {  // NOLINT(cert-dcl50-cpp): as the real core has it
  va_list arguments;
  va_start(arguments, format);
  char* text = nullptr;
  const int size = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (size < 0) return 0;
  const size_t written = write(text, size);
  free(text);
  return written;
}

String Stream::readStringUntil(char end) {
  String text;
  for (uint32_t last = millis(); static_cast<uint32_t>(millis() - last) < timeoutMs_;) {
    const int c = read();
    if (c == end) break;
    if (c < 0) {
      delay(1);
    } else {
      text += static_cast<char>(c);
      last = millis();
    }
  }
  return text;
}

size_t HardwareSerial::write(const uint8_t* data, size_t size) {
  const size_t written = fwrite(data, 1, size, stdout);
  fflush(stdout);
  return written;
}

int HardwareSerial::read() {
  const int c = peek();
  next_ = -1;
  return c;
}

int HardwareSerial::peek() {
  pollfd input = {STDIN_FILENO, POLLIN, 0};
  uint8_t byte = 0;
  if (next_ < 0 && poll(&input, 1, 0) == 1 && ::read(STDIN_FILENO, &byte, 1) == 1) next_ = byte;
  return next_;
}
