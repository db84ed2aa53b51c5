// Many refills, much output, and several tasks.
#include <atomic>
#include <set>

#include "Commands.h"

namespace {

using qentropy::Status;

std::set<Bytes> outputs;
long repeats = 0;

void remember(const Bytes& output) { repeats += !outputs.insert(output).second; }

Bytes drawSome() {
  Bytes output(16);
  if (!QEntropy.random(output.data(), output.size()).ok()) abort();
  return output;
}

void refillMany(Call& call) {
  const long count = call.number();
  const long size = call.number();
  std::set<std::string> errors;
  long failed = 0;
  for (long i = 0; i < count; i++) {
    const Status status = QEntropy.refill(size);
    if (!status.ok()) errors.insert(status.c_str());
    failed += !status.ok();
    remember(drawSome());
  }
  std::string joined;
  for (const std::string& error : errors) joined += error + "|";
  call.put("failed", failed);
  call.put("errors", joined);
  call.put("repeats", repeats);
}

// Raw output for a statistical test, with input in between, until the reader has had enough.
void stream(Call&) {
  for (uint32_t round = 0;; round++) {
    uint8_t block[4096];
    size_t size = 1;
    for (size_t done = 0; done < sizeof block; done += size) {
      size = std::min<size_t>(1 + (round + done) % 700, sizeof block - done);
      if (!QEntropy.random(block + done, size).ok()) abort();
    }
    QEntropy.addEntropy(&round, sizeof round);
    Serial.write(block, sizeof block);
  }
}

constexpr int TaskCount = 3;
std::atomic<bool> stopping(false);
std::atomic<int> running(0);
std::atomic<long> draws(0);
std::vector<Bytes> drawnBy[TaskCount];

void drawTask(void* drawn) {
  while (!stopping) {
    static_cast<std::vector<Bytes>*>(drawn)->push_back(drawSome());
    QEntropy.addEntropy("task", 4);
    QEntropy.random(6);
    QEntropy.statistics();
    QEntropy.loop();
    if (++draws == 300) Serial.println("{\"drawing\": 1}");
    delay(1);
  }
  running--;
}

// The tasks draw and call loop() while this one refills.
void refillAmongTasks(Call& call) {
  stopping = false;
  running = TaskCount;
  for (auto& drawn : drawnBy) xTaskCreate(drawTask, "draw", 4096, &drawn, 1, nullptr);
  call.put(QEntropy.refill(64));
  delay(300);  // now the tasks refill, through loop()
  stopping = true;
  while (running > 0) delay(1);
  for (auto& drawn : drawnBy) {
    for (const Bytes& output : drawn) remember(output);
    drawn.clear();
  }
  call.put("repeats", repeats);
}

const Command All[] = {
    {"refill_many", refillMany},
    {"stream", stream},
    {"refill_among_tasks", refillAmongTasks},
};

}  // namespace
