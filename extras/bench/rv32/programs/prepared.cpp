// A cold refill whose hello was made beforehand, as a sketch does while Wi-Fi joins.
#include "Library.h"

void setup() {
  measureBegin();
  rv32::measure("prepare", [] { return succeeded(QEntropy.prepare(32)); });
  rv32::measure("cold_32", [] { return refill(32); });
  QEntropy.end();
}
