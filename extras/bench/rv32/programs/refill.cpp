// Refills of each size, cold and on an open connection.
#include "Library.h"

void setup() {
  using rv32::measure;
  static uint8_t bytes[32];
  measureBegin();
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
