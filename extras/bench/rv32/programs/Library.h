// The library through its public calls, as a sketch uses it. Setting 0 is a credentials line.
#pragma once

#include <Arduino.h>
#include <QEntropy.h>

#include "Host.h"
#include "Meter.h"

inline bool succeeded(qentropy::Status status) {
  if (!status.ok()) Serial.println(status.c_str());
  return status.ok();
}

inline bool refill(size_t size) { return succeeded(QEntropy.refill(size)); }

inline void measureBegin() {
  static char credentials[24 * 1024];
  rv32::setting(0, credentials, sizeof credentials);
  rv32::measure("begin", [] { return succeeded(QEntropy.begin(credentials)); });
}
