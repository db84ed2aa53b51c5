// Refills the pool from a qeaas server and prints random bytes.
// First copy this folder, and run: qeaas enroll my-device --sketch PATH/TO/THE/COPY

#include <QEntropy.h>
#include <WiFi.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

void setup() {
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);

  qentropy::Status status = QEntropy.begin(QENTROPY_CREDENTIALS);
  if (!status.ok()) Serial.println(status.c_str());
}

void loop() {
  qentropy::Status status = QEntropy.refill();
  if (status.ok()) {
    Serial.print("Refilled over DTLS 1.3 with ");
    Serial.println(QEntropy.statistics().group);
  } else {
    // The pool goes on serving from the entropy that it has.
    Serial.print("Refill failed: ");
    Serial.println(status.c_str());
  }

  uint8_t bytes[32];
  status = QEntropy.random(bytes, sizeof bytes);
  if (status.ok()) {
    Serial.print("Random bytes: ");
    for (uint8_t value : bytes) Serial.printf("%02x", value);
    Serial.printf("\nA die: %ld\n", QEntropy.random(1, 7));
  } else {
    Serial.println(status.c_str());
  }

  delay(10000);
}
