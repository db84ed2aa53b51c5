// A sketch that names no server, and uses all else. It is only linked, for its size.
#include <Arduino.h>
#include <QEntropy.h>

namespace {

struct Chip final : qentropy::Source {
  bool read(uint8_t*) override { return false; }
} chip;

}  // namespace

void setup() {
  char text[37];
  Serial.println(QEntropy.begin().c_str());
  QEntropy.addSource(chip);
  QEntropy.addEntropy(text, 0);
  QEntropy.setRefillPolicy(1000);
  QEntropy.requireDirect(0);
  QEntropy.refill();
  QEntropy.loop();
  if (QEntropy.ready() && QEntropy.randomUuid(text, sizeof text).ok()) Serial.println(text);
  if (QEntropy.randomToken(text, sizeof text).ok()) Serial.println(text);
  Serial.println(QEntropy.random(1, 7) + static_cast<long>(QEntropy.statistics().refills));
  QEntropy.end();
}
