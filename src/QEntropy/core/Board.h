#pragma once

#include "../client/KeyStorage.h"
#include "../client/Schedule.h"
#include "../pool/SeedStore.h"
#include "../support/Mutex.h"

namespace qentropy {
namespace detail {

// All that outlives deep sleep. After any other reset it is zeros.
struct SleepState {
  SleepMemory seeds;
  Schedule::Progress schedule;
  uint64_t drawnBytes;
};

// All that the core asks of the chip, apart from its network.
class Board {
 public:
  // A task that needs several takes them in this order.
  enum Guard : uint8_t {
    Network,  // wolfSSL, which has no locks on Arduino, the settings and the refill
    Seeds,    // the stored seed; held while the flash is written
    Output,   // the pool; never held across the network, a refill's write, or radioOn()
    Reports,
    GuardCount,
  };

  virtual Mutex& mutex(Guard guard) = 0;

  virtual Millis now() = 0;       // since this boot or wake
  virtual Millis bootTime() = 0;  // when that was, by a clock that runs through deep sleep
  // Lets other tasks run, the idle task that feeds the watchdog among them.
  virtual void pause() = 0;

  // Without the radio, the chip's generator is pseudo-random. radioOn() asks the driver, and so
  // waits for Wi-Fi's task. radioLastHeardOn() never waits, but lags by an event's delivery.
  virtual bool radioOn() = 0;
  virtual bool radioLastHeardOn() = 0;
  virtual void trng(void* out, size_t size) = 0;
  virtual uint64_t chipId() = 0;  // its MAC address, with the first byte lowest

  virtual Storage& storage() = 0;
  virtual KeyStorage& keyStorage() = 0;
  virtual bool storageStarted() = 0;  // not yet in a global constructor
  virtual SleepState& sleepState() = 0;

  virtual void halt(const char* reason) = 0;  // does not return

 protected:
  ~Board() = default;
};

}  // namespace detail
}  // namespace qentropy
