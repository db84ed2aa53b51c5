// An ordinary HTTPS request whose keys come from the pool. MQTT over TLS works the same way.
// First copy this folder, and run: qeaas enroll my-device --sketch PATH/TO/THE/COPY

#include <HTTPClient.h>
#include <QEntropySystem.h>  // this line is what puts the pool under the core's TLS
#include <WiFi.h>
#include <WiFiClientSecure.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

const char* const WEB_HOST = "your-server.invalid";
const uint16_t WEB_PORT = 443;
const char* const WEB_ROOT_CA = R"(paste the PEM of that server's root certificate here)";

void setup() {
  Serial.begin(115200);
  qentropy::Status status = QEntropy.begin(QENTROPY_CREDENTIALS);
  if (!status.ok()) Serial.println(status.c_str());

  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);
}

void loop() {
  Serial.printf("Refill: %s\n", QEntropy.refill().c_str());
  const uint64_t before = QEntropy.statistics().drawnBytes;

  WiFiClientSecure client;
  client.setCACert(WEB_ROOT_CA);
  HTTPClient http;
  http.begin(client, WEB_HOST, WEB_PORT, "/", true);
  const int code = http.GET();
  http.end();

  if (code > 0) {
    const unsigned drawn = QEntropy.statistics().drawnBytes - before;
    Serial.printf("HTTP status %d; TLS drew %u bytes from the pool\n", code, drawn);
  } else {
    Serial.println("No HTTPS connection: check WEB_HOST and WEB_ROOT_CA");
  }
  delay(30000);
}
