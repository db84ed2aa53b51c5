// One firmware for a fleet, with a key for each board. Paste the line that `qeaas enroll NAME`
// prints into the serial monitor; the board keeps it in Preferences.

#include <Preferences.h>
#include <QEntropy.h>
#include <WiFi.h>

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

Preferences preferences;

void setup() {
  Serial.setRxBufferSize(512);
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);

  char line[512] = "";  // enough for an enrolled key; a line with certificates needs up to 16 KB
  preferences.begin("fleet");
  preferences.getBytes("credentials", line, sizeof line - 1);
  if (QEntropy.begin(line).ok()) {
    Serial.printf("Refill: %s\n", QEntropy.refill().c_str());
  } else {
    Serial.println("Paste this board's credentials");
  }
}

void loop() {
  if (!Serial.available()) return;
  String line = Serial.readStringUntil('\n');
  qentropy::Status status = QEntropy.begin(line.c_str());
  Serial.printf("Credentials: %s\n", status.c_str());
  if (status.ok()) {
    preferences.putBytes("credentials", line.c_str(), line.length());
    ESP.restart();
  }
}
