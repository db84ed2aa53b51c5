// The public calls, one command each.
#include <QEntropy/support/Wipe.h>
#include <WiFi.h>
#include <esp_wifi.h>

#include "Commands.h"

namespace {

using qentropy::Status;

std::string results;  // of the refills that the callback has seen
WiFiUDP ownTransport;

void noteResult(Status status) { results += std::string(status.c_str()) + "|"; }

void reportFailure(Status status) {
  Serial.printf("{\"failure\": \"%s\"}\n", status.c_str());
  WiFi.begin("any");
}

Status set(const std::string& name, long value) {
  if (name == "timeout") return QEntropy.setTimeout(value);
  if (name == "retransmit") return QEntropy.setRetransmitTimeout(value);
  if (name == "mtu") return QEntropy.setMtu(value);
  if (name == "group") return QEntropy.setGroup(static_cast<qentropy::Group>(value));
  if (name == "keep") {
    QEntropy.keepConnection(value != 0);
  } else if (name == "strict") {
    QEntropy.requireDirect(value);
  } else if (name == "mix_all") {
    QEntropy.setServerPolicy(qentropy::ServerPolicy::MixAll);
  } else if (name == "transport") {
    QEntropy.setTransport(ownTransport);
  } else if (name == "no_storage") {
    QEntropy.setStorage(nullptr);
  } else if (name == "handler") {
    QEntropy.onFailure(reportFailure);
  } else {
    abort();
  }
  return Status::Ok;
}

void putStatistics(Call& call) {
  const qentropy::Statistics statistics = QEntropy.statistics();
  call.put("direct", static_cast<long long>(statistics.directBytes));
  call.put("mixed", static_cast<long long>(statistics.mixedBytes));
  call.put("local", static_cast<long long>(statistics.localBytes));
  call.put("drawn", static_cast<long long>(statistics.drawnBytes));
  call.put("refills", statistics.refills);
  call.put("failures", statistics.failures);
  call.put("age", statistics.lastRefillAgeMs);
  call.put("server", statistics.server);
  call.put("group", statistics.group);
  call.put("error", statistics.lastError.c_str());
}

void draw(Call& call) {
  Bytes out(call.number(), 0xAA);
  call.put(QEntropy.random(out.data(), out.size()));
  call.put("hex", out.data(), out.size());
  qentropy::detail::wipe(out.data(), out.size());
}

// Calls loop() until a refill ends, or as often as asked, with a pause after each call.
void runLoop(Call& call) {
  const long calls = call.number();
  const long pause = call.number();
  results.clear();
  QEntropy.onRefill(noteResult);
  long made = 0;
  for (; made < calls && results.empty(); made++) {
    QEntropy.loop();
    delay(pause);
  }
  call.put("calls", made);
  call.put("results", results);
}

// The handler refills again after each failure.
void refillWithRetries(Call& call) {
  static int depth, deepest, calls;
  QEntropy.onRefill([](Status status) {
    calls++;
    deepest = max(deepest, ++depth);
    if (!status.ok()) QEntropy.refill();
    depth--;
  });
  QEntropy.refill();
  call.put("deepest", deepest);
  call.put("calls", calls);
}

const Command All[] = {
    {"wifi", [](Call&) { WiFi.begin("any"); }},
    {"wifi_stop", [](Call&) { esp_wifi_stop(); }},
    {"wifi_leave", [](Call&) { WiFi.disconnect(); }},
    {"sntp", [](Call&) { configTime(0, 0, "any"); }},
    {"seed_libc", [](Call&) { randomSeed(1); }},
    {"millis", [](Call& c) { c.put("millis", static_cast<long long>(millis())); }},
    {"pause", [](Call& c) { delay(c.number()); }},
    {"sleep", [](Call&) { esp_deep_sleep_start(); }},
    {"sleep_for",
     [](Call& c) {
       esp_sleep_enable_timer_wakeup(1000000ULL * c.number());
       esp_deep_sleep_start();
     }},
    {"restart", [](Call&) { ESP.restart(); }},
    {"begin_local", [](Call& c) { c.put(QEntropy.begin()); }},
    {"begin", [](Call& c) { c.put(QEntropy.begin(c.text().c_str())); }},
    {"add_server", [](Call& c) { c.put(QEntropy.addServer(c.text().c_str())); }},
    {"end", [](Call&) { QEntropy.end(); }},
    {"ready", [](Call& c) { c.put("ready", QEntropy.ready()); }},
    {"refill", [](Call& c) { c.put(QEntropy.refill(c.number())); }},
    {"prepare", [](Call& c) { c.put(QEntropy.prepare(c.number())); }},
    {"due", [](Call& c) { c.put("due", QEntropy.refillDue()); }},
    {"refill_with_retries", refillWithRetries},
    {"chip_noise", [](Call& c) { c.put(QEntropy.addChipNoise()); }},
    {"disconnect", [](Call&) { QEntropy.disconnect(); }},
    {"loop", runLoop},
    {"draw", draw},
    {"number", [](Call& c) { c.put("number", QEntropy.random()); }},
    {"below", [](Call& c) { c.put("number", QEntropy.random(c.number())); }},
    {"digit", [](Call& c) { c.put("number", QEntropy.random(0, 10)); }},
    {"statistics", putStatistics},
    {"between",
     [](Call& c) {
       const long low = c.number();
       c.put("number", QEntropy.random(low, c.number()));
     }},
    {"add_entropy",
     [](Call& c) {
       const Bytes data = c.bytes();
       c.put(QEntropy.addEntropy(data.data(), data.size(), c.number()));
     }},
    {"set",
     [](Call& c) {
       const std::string name = c.next();
       c.put(set(name, c.number()));
     }},
    {"policy",
     [](Call& c) {
       const long interval = c.number();
       const long drawn = c.number();
       c.put(QEntropy.setRefillPolicy(interval, drawn, c.number()));
     }},
};

}  // namespace
