#pragma once

#include "../client/PoolAccess.h"
#include "../client/Settings.h"
#include "LocalFeed.h"
#include "Reports.h"

namespace qentropy {
namespace detail {

// Decides when to refill, and runs each refill from the local source and the servers. Any task may
// call it.
class Refiller {
 public:
  Refiller(Board& board, Reservoir& reservoir, PoolAccess& pool, const Settings& settings);

  // Forgets the servers; until use(), a refill fails for this reason.
  void dropServers(Status why);
  void use(Remote& remote);
  Status addSource(Source& source, uint8_t bitsPerByte);
  void dropSource();

  Status setPolicy(uint32_t intervalMs, uint32_t bytesDrawn, size_t size);
  void requireDirect(uint32_t maxAgeMs);
  void restartSchedule();
  void forgiveFailures();  // ends any back-off
  void onRefill(Reports::Handler handler) { reports_.setHandler(handler); }

  bool due();
  Status prepare(size_t size);
  Status refill(size_t size);
  void loop();
  void disconnect();

 private:
  Status start(size_t size, Pace pace);
  Status poll();
  void wipeOldKey();
  void finish(Status result);
  Millis scheduleTime() { return board_.bootTime() + board_.now(); }

  Board& board_;
  Reservoir& reservoir_;
  PoolAccess& pool_;
  Reports reports_;

  Mutex& mutex_;  // the network's, for all below
  const Settings& settings_;
  Remote* remote_ = nullptr;
  Schedule schedule_;
  Millis keyExpiry_ = 0;  // of a prepared key; zero if there is none
  uint16_t backgroundSize_ = 32;
  Status whyNoServer_ = Status::NoServer;
  Status sourceResult_;  // of the refill in progress
  LocalFeed source_;
};

}  // namespace detail
}  // namespace qentropy
