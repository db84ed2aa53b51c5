// The pool through the library's public calls, with no server.
#include <Arduino.h>
#include <QEntropy.h>

#include "Meter.h"

namespace {

constexpr size_t SteadyBytes = 32 * 1024;  // device.py has the same number

uint8_t bytes[1024];

bool drawSteadily(size_t size) {
  bool succeeded = true;
  for (size_t left = SteadyBytes; left > 0; left -= min(left, size)) {
    succeeded = QEntropy.random(bytes, min(left, size)).ok() && succeeded;
  }
  return succeeded;
}

}  // namespace

void setup() {
  QEntropy.begin();
  rv32::measure("inject", [] {
    return QEntropy.addEntropy(bytes, 32).ok() && QEntropy.random(bytes, 32).ok();
  });
  static const size_t Sizes[] = {1, 4, 32, 33, 256, 1024};
  for (const size_t size : Sizes) {
    char name[32];
    snprintf(name, sizeof name, "steady_%u", static_cast<unsigned>(size));
    rv32::measure(name, [size] { return drawSteadily(size); });
  }
}
