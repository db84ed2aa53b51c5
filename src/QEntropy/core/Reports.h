#pragma once

#include "../Status.h"
#include "../support/Mutex.h"

namespace qentropy {
namespace detail {

// Gives each refill's result to the sketch's handler, one at a time. A result that comes while the
// handler runs waits until it returns, so a handler that refills does not deepen the stack.
class Reports {
 public:
  using Handler = void (*)(Status);

  // A handler that refills after every failure must not keep its caller for ever.
  static constexpr uint8_t MaxInARow = 16;

  explicit Reports(Mutex& mutex) : mutex_(mutex) {}

  void setHandler(Handler handler) {
    const Lock lock(mutex_);
    handler_ = handler;
  }

  // Call it with no lock held.
  void report(Status result) {
    {
      const Lock lock(mutex_);
      if (count_ < MaxInARow) results_[count_++] = result;
      if (count_ > 1) return;  // an earlier call is at work
    }
    for (uint8_t next = 0;; next++) {
      Handler handler = nullptr;
      {
        const Lock lock(mutex_);
        if (next == count_ || handler_ == nullptr) {
          count_ = 0;
          return;
        }
        handler = handler_;
        result = results_[next];
      }
      handler(result);
    }
  }

 private:
  Mutex& mutex_;
  Handler handler_ = nullptr;
  Status results_[MaxInARow];
  uint8_t count_ = 0;
};

}  // namespace detail
}  // namespace qentropy
