// Lets QEntropy.loop() keep the pool fresh while the sketch does its own work.
// First copy this folder, and run: qeaas enroll my-device --sketch PATH/TO/THE/COPY

#include <QEntropy.h>
#include <WiFi.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

void report(qentropy::Status status) { Serial.printf("Refill: %s\n", status.c_str()); }

void setup() {
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);  // no need to wait: a failed refill is tried again

  QEntropy.begin(QENTROPY_CREDENTIALS);
  QEntropy.setRefillPolicy(60000, 4096);  // every minute, or after 4 KiB of output
  QEntropy.onRefill(report);
}

void loop() {
  QEntropy.loop();

  static uint32_t lastRoll = 0;
  if (millis() - lastRoll >= 1000 && QEntropy.ready()) {
    lastRoll = millis();
    Serial.printf("Rolled %ld\n", QEntropy.random(1, 7));
  }
}
