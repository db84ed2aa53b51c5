// A battery device: random bytes on every wake, and the radio only once a day.
// First copy this folder, and run: qeaas enroll my-device --sketch PATH/TO/THE/COPY

#include <QEntropy.h>
#include <WiFi.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

RTC_DATA_ATTR unsigned wakes;

void refill() {
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  QEntropy.prepare();  // a third of the refill's work, done while Wi-Fi joins
  for (int i = 0; i < 100 && WiFi.status() != WL_CONNECTED; i++) delay(100);
  Serial.printf("Refill: %s\n", QEntropy.refill().c_str());
  delay(20);  // lets the last datagram leave, which spares the server a wait
  WiFi.disconnect(true);
}

void setup() {
  Serial.begin(115200);

  // After deep sleep this takes a seed from RTC memory, and touches neither flash nor radio.
  QEntropy.begin(QENTROPY_CREDENTIALS);
  QEntropy.setRefillPolicy(24UL * 60 * 60 * 1000);  // time asleep counts
  if (QEntropy.refillDue()) refill();

  uint32_t nonce;
  qentropy::Status status = QEntropy.random(&nonce, sizeof nonce);
  if (status.ok()) {
    Serial.printf("Wake %u: %08lx\n", wakes, static_cast<unsigned long>(nonce));
  } else {
    Serial.println(status.c_str());
  }

  wakes++;
  Serial.flush();
  esp_sleep_enable_timer_wakeup(5 * 1000000ULL);
  esp_deep_sleep_start();
}

void loop() {}
