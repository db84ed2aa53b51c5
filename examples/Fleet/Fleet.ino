// One image for every board. At its first refill each joins, and gets a name and a key of its own.
// First copy this folder, and run: qeaas invite batch-7 --uses 500 --sketch PATH/TO/THE/COPY

#include <QEntropy.h>
#include <WiFi.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

void report(qentropy::Status status) {
  char name[97];
  const bool joined = QEntropy.name(name, sizeof name).ok();
  Serial.printf("%s: %s\n", joined ? name : "Not joined yet", status.c_str());
}

void setup() {
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);

  qentropy::Status status = QEntropy.begin(QENTROPY_CREDENTIALS);
  if (!status.ok()) Serial.println(status.c_str());
  QEntropy.setRefillPolicy(10000);  // often, so that there is something to watch
  QEntropy.onRefill(report);
}

// Joining, taking a new key and finding a server that has moved all happen within refills.
void loop() { QEntropy.loop(); }
