// One firmware for many boards: the server proves itself with an ML-DSA certificate, and the
// device stays anonymous. Run the server with --allow-anonymous, copy this folder, and run:
//   qeaas enroll fleet --mode certificate --sketch PATH/TO/THE/COPY
// With --mode mutual, the same sketch gets a certificate of its own.

#include <QEntropy.h>
#include <WiFi.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

void setup() {
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);

  // The CA and the name are always checked, and the dates too once the clock has been set.
  configTime(0, 0, "pool.ntp.org");

  QEntropy.begin(QENTROPY_CREDENTIALS);
  QEntropy.keepConnection();  // this handshake is 10 KB, so pay for it once
}

void loop() {
  Serial.printf("Refill: %s\n", QEntropy.refill().c_str());
  delay(30000);
}
