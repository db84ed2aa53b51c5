#pragma once

#include "Refill.h"

namespace qentropy {
namespace detail {

// The servers, and one refill's round of them by the ServerPolicy.
class Servers {
 public:
  static constexpr uint8_t MaxCount = 4;

  Servers(Link& link, PoolAccess& pool, const Settings& settings)
      : refill_(link, pool, settings), settings_(settings) {}

  Status add(const Credentials& credentials);
  void clear();
  bool empty() const { return count_ == 0; }

  void start(uint16_t size, Pace pace, Millis now);
  Status poll(Millis now);  // Pending until the round has ended
  void stop();              // ends any round, and closes any connection
  bool busy() const { return left_ > 0; }

  // Of the last round.
  uint32_t retryAfterSeconds() const { return retryAfter_; }
  // Of the last server that delivered.
  uint8_t lastServer() const { return preferred_; }
  const char* lastGroup() const { return group_; }

 private:
  void ask(Millis now);

  Server servers_[MaxCount];
  Refill refill_;
  const Settings& settings_;
  const char* group_ = "none";
  uint32_t retryAfter_ = 0;
  uint16_t size_ = 0;
  Pace pace_ = Pace::Blocking;
  uint8_t count_ = 0;
  uint8_t preferred_ = 0;
  uint8_t current_ = 0;
  uint8_t left_ = 0;
  Status firstFailure_;
};

}  // namespace detail
}  // namespace qentropy
