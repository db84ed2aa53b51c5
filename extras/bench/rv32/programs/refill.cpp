// The library through its public calls, as a sketch uses it. Setting 0 is a credentials line.
#include <Arduino.h>
#include <QEntropy.h>

#include "Host.h"
#include "Meter.h"

namespace {

char credentials[24 * 1024];
uint8_t bytes[32];

bool succeeded(qentropy::Status status) {
  if (!status.ok()) Serial.println(status.c_str());
  return status.ok();
}

bool refill(size_t size) { return succeeded(QEntropy.refill(size)); }

}  // namespace

void setup() {
  using rv32::measure;
  rv32::setting(0, credentials, sizeof credentials);
  measure("begin", [] { return succeeded(QEntropy.begin(credentials)); });
  measure("cold_32", [] { return refill(32); });
  measure("cold_256", [] { return refill(256); });
  measure("cold_1024", [] { return refill(1024); });

  QEntropy.keepConnection();
  refill(64);
  measure("warm_32", [] { return refill(32) && succeeded(QEntropy.random(bytes, sizeof bytes)); });
  measure("warm_256", [] { return refill(256); });
  measure("warm_1024", [] { return refill(1024); });
  QEntropy.end();
}
