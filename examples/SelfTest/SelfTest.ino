// Run this once on a real board: it checks what only real hardware can show. It sleeps once.
// First copy this folder, and run: qeaas enroll my-device --sketch PATH/TO/THE/COPY

#include <QEntropy.h>
#include <WiFi.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

RTC_DATA_ATTR bool slept;
RTC_DATA_ATTR unsigned failures;
RTC_DATA_ATTR uint32_t firstOutput;

bool check(const char* what, bool passed, const char* detail = "") {
  Serial.printf("%s  %s  %s\n", passed ? "pass" : "FAIL", what, detail);
  failures += !passed;
  return passed;
}

bool check(const char* what, qentropy::Status status) {
  return check(what, status.ok(), status.ok() ? "" : status.c_str());
}

void checkRefill(const char* what, qentropy::Group group, size_t size) {
  QEntropy.setGroup(group);
  uint32_t start = millis();
  if (check(what, QEntropy.refill(size))) Serial.printf("      %lu ms\n", millis() - start);
}

void setup() {
  Serial.begin(115200);
  delay(1000);
  if (slept) QEntropy.setStorage(nullptr);  // RTC memory alone has to do
  check("known answers and credentials", QEntropy.begin(QENTROPY_CREDENTIALS));
  check("no credit for the TRNG with the radio off", QEntropy.statistics().localBytes == 0);

  if (slept) {
    check("new output after deep sleep", QEntropy.ready() && QEntropy.random() != firstOutput);
    Serial.printf("Self-test done: %u failed\n", failures);
    return;
  }

  check("stored seed replaced in NVS", QEntropy.random(&firstOutput, sizeof firstOutput));
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  for (int i = 0; i < 300 && WiFi.status() != WL_CONNECTED; i++) delay(100);
  check("credit for the TRNG with the radio on",
        QEntropy.ready() && QEntropy.statistics().localBytes > 0);

  checkRefill("ML-KEM-768", qentropy::Group::MlKem768, 32);
  checkRefill("X25519MLKEM768", qentropy::Group::X25519MlKem768, 32);
  checkRefill("ML-KEM-512, 1,024 bytes", qentropy::Group::MlKem512, 1024);

  uint32_t heap = ESP.getFreeHeap();
  bool refilled = true;
  for (int i = 0; i < 20; i++) refilled = refilled && QEntropy.refill().ok();
  delay(500);
  check("20 refills leave the heap as it was", refilled && ESP.getFreeHeap() + 2048 > heap);

  slept = true;
  Serial.flush();
  esp_sleep_enable_timer_wakeup(1000000);
  esp_deep_sleep_start();
}

void loop() {}
