#pragma once

#include "../platform/Mutex.h"
#include "../pool/SeedStore.h"
#include "Statistics.h"

namespace qentropy {
namespace detail {

// The pool on a board: it decides when output is allowed, and keeps the stored seed and the counts.
// Any task may call it. Its lock is never held across the network.
class Reservoir {
 public:
  Reservoir();

  void setStorage(Storage* storage);
  void requireDirect(uint32_t maxAgeMs);

  // `firstSecret` may be null. A second call adds it and keeps the pool.
  Status start(const uint8_t* firstSecret);
  void stop();
  bool started();

  Status add(Origin origin, const void* data, size_t size, uint32_t bits);
  void stir();  // adds what the TRNG gives now

  // For the sketch. Zeroes the buffer unless it returns Ok.
  Status draw(void* out, size_t size);
  Status checkOutput();

  // For handshakes, which requireDirect() must not hold up.
  Status drawForHandshake(void* out, size_t size);
  Status checkReady();

  void recordRefill(Status result, uint8_t server, const char* group);
  uint64_t drawnBytes();
  Statistics statistics();

 private:
  Status drawIf(Status allowed, void* out, size_t size);
  void count(Origin origin, size_t size);
  void noteDirect(size_t size);

  Mutex mutex_;
  Pool pool_;
  SeedStore seeds_;
  Storage* storage_;
  Statistics statistics_;
  Millis lastRefill_ = 0;
  Millis lastDirect_ = 0;
  Millis pendingSince_ = 0;
  uint32_t directMaxAgeMs_ = 0;
  size_t directPending_ = 0;           // bytes towards the next 256 direct bits
  Status state_ = Status::NotStarted;  // Ok, or why there is no output
  bool hadDirect_ = false;
  bool hadTrng_ = false;
  bool creditSaved_ = false;  // the seeds hold the 256 credited bits of this boot
  bool refilled_ = false;     // a server or a source has given bytes that the seeds do not hold
};

}  // namespace detail
}  // namespace qentropy
