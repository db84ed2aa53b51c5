// Times fresh connections for each key exchange and signature, then the pool, and prints CSV.
//
//   qeaas serve --allow-anonymous --allow-classical
//   extras/bench/run matrix --sketch PATH/TO/A/COPY/OF/THIS/FOLDER
//   (upload it, and save the serial output as board.csv)
//   extras/bench/run matrix --csv board.csv --plots DIR

#include <QEntropy.h>
#include <QEntropy/api/Device.h>
#include <WiFi.h>

#include "Cases.h"
#include "TimedLink.h"

#ifndef BENCHMARK_RUNS
#define BENCHMARK_RUNS 100
#endif
#ifndef BENCHMARK_CASES
#define BENCHMARK_CASES ""  // or some names, each between bars: "|P-256 + ECDSA|"
#endif

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

TimedLink timedLink;
qentropy::detail::Settings settings;
qentropy::detail::Server server;

void printRow(const char* name, unsigned size, bool ok, const Cost& cost) {
  Serial.printf("%s,%u,%d,%s", name, size, ok, WORK_UNIT);
  for (uint32_t work : cost.work) Serial.printf(",%lu", static_cast<unsigned long>(work));
  Serial.printf(",%lu,%u,%u\n", static_cast<unsigned long>(cost.networkUs),
                static_cast<unsigned>(cost.sent), static_cast<unsigned>(cost.received));
}

void timeConnection(const Case& chosen) {
  qentropy::detail::Refill refill(timedLink, qentropy::detail::Device::instance(), settings);
  timedLink.start();
  refill.start(server, chosen.size, settings.timeoutMs, qentropy::detail::Pace::Blocking, millis());
  qentropy::Status status;
  while ((status = refill.poll(millis())) == qentropy::Status::Pending) timedLink.wait();
  printRow(chosen.name, chosen.size, status.ok(), timedLink.stop());
  if (!status.ok()) Serial.printf("# %s\n", status.c_str());
}

// Injects `size` bytes and draws as many.
void timePool(size_t size) {
  static uint8_t bytes[1024];
  Cost cost;
  const uint32_t before = workDone();
  const bool ok = QEntropy.addEntropy(bytes, size).ok() && QEntropy.random(bytes, size).ok();
  cost.work[Cost::Pool] = workDone() - before;
  printRow("pool", size, ok, cost);
}

bool wanted(const Case& chosen) {
  char barred[64];
  snprintf(barred, sizeof barred, "|%s|", chosen.name);
  return BENCHMARK_CASES[0] == '\0' || strstr(BENCHMARK_CASES, barred) != nullptr;
}

void setup() {
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);
  qentropy::Status status = QEntropy.begin();

  Serial.println(
      "case,size,ok,unit,key_exchange,verification,request,pool,network_us,sent,received");
  for (const Case& chosen : CASES) {
    if (!wanted(chosen)) continue;
    if (chosen.skip == Skip::Reencryption && !oneTimeKemIsLinked()) {
      Serial.printf("# Left out, see OneTimeKem.h: %s\n", chosen.name);
      continue;
    }
    if (status.ok()) status = prepare(chosen, server);
    if (!status.ok()) {
      Serial.printf("# Stopped, see the top of this sketch: %s\n", status.c_str());
      return;
    }
    for (int run = 0; run < BENCHMARK_RUNS; run++) timeConnection(chosen);
  }
  for (size_t size = 1; size <= 1024; size *= 2) {
    for (int run = 0; run < BENCHMARK_RUNS; run++) timePool(size);
  }
  Serial.println("# Done");
}

void loop() { delay(1000); }
