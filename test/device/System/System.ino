// The libraries that QEntropySystem.h puts on the pool. It is included here and in Libraries.cpp.

#include <QEntropySystem.h>
#include <WiFi.h>

#include "Commands.h"

namespace {

void reportFailure(qentropy::Status status) {
  Serial.printf("{\"failure\": \"%s\"}\n", status.c_str());
  WiFi.begin("any");
}

const Command All[] = {
    {"wifi", [](Call&) { WiFi.begin("any"); }},
    {"begin_local", [](Call& c) { c.put(QEntropy.begin()); }},
    {"begin", [](Call& c) { c.put(QEntropy.begin(c.text().c_str())); }},
    {"refill", [](Call& c) { c.put(QEntropy.refill()); }},
    {"strict", [](Call& c) { QEntropy.requireDirect(c.number()); }},
    {"handler", [](Call&) { QEntropy.onFailure(reportFailure); }},
    {"drawn",
     [](Call& c) { c.put("drawn", static_cast<long long>(QEntropy.statistics().drawnBytes)); }},
    {"add_entropy",
     [](Call& c) {
       const Bytes data = c.bytes();
       c.put(QEntropy.addEntropy(data.data(), data.size(), c.number()));
     }},
};

}  // namespace

void setup() { Serial.println("{\"booted\": 1}"); }

void loop() { runNextCommand(); }
