#pragma once

#include "Refill.h"
#include "Remote.h"

namespace qentropy {
namespace detail {

// The servers, and one refill's round of them by the ServerPolicy.
class Servers final : public Remote {
 public:
  static constexpr uint8_t MaxCount = 4;

  Servers(Link& link, PoolAccess& pool, const Settings& settings, Keyring& keyring)
      : refill_(link, pool, settings, &keyring), settings_(settings) {}

  Status add(const Credentials& credentials);
  Server* first() { return count_ > 0 ? &servers_[0] : nullptr; }
  // Of another machine of the first one's fleet.
  Status addAddress(const char* host, uint16_t port);

  Status prepare(uint16_t size) override;
  void start(uint16_t size, Pace pace, Millis now) override;
  Status poll(Millis now) override;
  void stop() override;
  void clear() override;
  bool busy() const override { return left_ > 0; }

 private:
  void ask(Millis now);

  Server servers_[MaxCount];
  Refill refill_;
  const Settings& settings_;
  uint16_t size_ = 0;
  Pace pace_ = Pace::Blocking;
  uint8_t count_ = 0;
  uint8_t current_ = 0;
  uint8_t left_ = 0;
  Status firstFailure_;
};

}  // namespace detail
}  // namespace qentropy
