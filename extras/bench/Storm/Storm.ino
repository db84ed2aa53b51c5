// Many boards in one process, for the Linux core only. Each runs the library's own Refill once.
//
// Standard input has "SIZE WAKE_MS TIMEOUT_MS LOSS DELAY_MS KEEP" and then a credentials line for
// each board. Standard output gets "MS CONNECTIONS STATUS" for each.

#include <QEntropy.h>
#include <QEntropy/api/Device.h>
#include <WiFi.h>

#include <iostream>
#include <list>
#include <string>

#include "Wire.h"

namespace detail = qentropy::detail;

const unsigned long TIMER_STEP_MS = 10;

struct SimulatedBoard {
  SimulatedBoard(Network& network, uint32_t number, const detail::Settings& settings)
      : wire(network, number), refill(wire, detail::Device::instance(), settings) {}

  // True once the refill has ended.
  bool poll(unsigned long now) {
    if (now < nextPoll && !wire.hasNews()) return false;
    const qentropy::Status status = refill.poll(millis());
    nextPoll = now + TIMER_STEP_MS;
    if (status == qentropy::Status::Pending) return false;
    printf("%lu %u %s\n", millis() - woke, wire.connections, status.c_str());
    return true;
  }

  Wire wire;
  detail::Refill refill;
  detail::Server server;
  unsigned long woke = 0;
  unsigned long nextPoll = 0;
};

void require(qentropy::Status status) {
  if (status.ok()) return;
  std::cerr << status.c_str() << '\n';
  _exit(1);
}

void collect(const Network& network) {
  epoll_event events[1024];
  const int count = epoll_wait(network.events, events, 1024, 1);
  for (int i = 0; i < count; i++) static_cast<Wire*>(events[i].data.ptr)->collect();
}

void setup() {
  WiFi.begin("", "");
  while (WiFi.status() != WL_CONNECTED) delay(10);
  require(QEntropy.begin());

  Network network;
  detail::Settings settings;
  uint16_t size = 0;
  unsigned long wakeMs = 0;
  std::cin >> size >> wakeMs >> settings.timeoutMs >> network.loss >> network.delayMs >>
      settings.keepConnection;
  std::list<SimulatedBoard> asleep, awake;
  for (std::string line; std::cin >> line;) {
    detail::Credentials credentials;
    require(detail::parseCredentials(line.c_str(), credentials));
    asleep.emplace_back(network, asleep.size(), settings);
    require(asleep.back().server.load(credentials));
    // Real boards make their keys side by side. Here that would spread their hellos out.
    asleep.back().refill.prepare(asleep.back().server, size);
  }

  const unsigned long start = millis();
  for (const size_t count = asleep.size(); !asleep.empty() || !awake.empty(); collect(network)) {
    const unsigned long now = millis();
    while (!asleep.empty() && (count - asleep.size()) * wakeMs <= (now - start) * count) {
      SimulatedBoard& board = asleep.front();
      board.woke = now;
      board.refill.start(board.server, size, settings.timeoutMs, detail::Pace::Blocking, now);
      awake.splice(awake.end(), asleep, asleep.begin());
    }
    awake.remove_if([now](SimulatedBoard& board) { return board.poll(now); });
  }
  _exit(fflush(stdout));
}

void loop() {}
