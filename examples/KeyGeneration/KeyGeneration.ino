// Makes an AES key and an ML-KEM key pair, and only from a pool that quantum bytes have just fed.
// It needs a server with a QRNG.
// First copy this folder, and run: qeaas enroll my-device --sketch PATH/TO/THE/COPY

#include <QEntropy.h>
#include <WiFi.h>
#include <wolfssl.h>
#include <wolfssl/wolfcrypt/wc_mlkem.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

uint8_t aesKey[32];
MlKemKey kemKey;

// wolfCrypt's generator takes its seed from the pool, and fails whenever the pool does.
bool makeKemKey() {
  WC_RNG generator;
  if (wc_InitRng(&generator) != 0) return false;
  bool made = wc_MlKemKey_Init(&kemKey, WC_ML_KEM_768, nullptr, INVALID_DEVID) == 0 &&
              wc_MlKemKey_MakeKey(&kemKey, &generator) == 0;
  wc_FreeRng(&generator);
  return made;
}

void setup() {
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);

  qentropy::Status status = QEntropy.begin(QENTROPY_CREDENTIALS);
  if (!status.ok()) {
    Serial.println(status.c_str());
    return;
  }
  QEntropy.requireDirect(60000);  // no output unless direct entropy came in the last minute
  Serial.printf("Refill: %s\n", QEntropy.refill().c_str());

  status = QEntropy.random(aesKey, sizeof aesKey);
  Serial.printf("AES key: %s\n", status.c_str());
  Serial.printf("ML-KEM key pair: %s\n", makeKemKey() ? "ok" : "failed");
}

void loop() {}
