#pragma once

#include "../client/Schedule.h"
#include "../client/Servers.h"
#include "../platform/UdpLink.h"
#include "../pool/SourceMonitor.h"
#include "../core/Reservoir.h"

namespace qentropy {
namespace detail {

// The library's state, wired together. There is one, as there is one stored seed and one wolfSSL.
class Device final : public PoolAccess {
 public:
  using Handler = void (*)(Status);

  // Made on first use, so that a sketch's own global constructors may call the library.
  static Device& instance();

  // Points wolfSSL's seed at the pool for the sketch's own use of it.
  static Status shareWithWolfssl();

  void stir() override { reservoir.stir(); }
  Status beginHandshakeSeed() override;
  void endHandshakeSeed() override;
  void deliver(Origin origin, const uint8_t* data, size_t size) override;
  uint32_t noise() override;

  Reservoir reservoir;

  // Guards wolfSSL, which has no locks on Arduino, and the members below. Take it before the
  // reservoir's lock, never after.
  Mutex network;
  Settings settings;
  UdpLink link;
  Servers servers{link, *this, settings};
  Schedule schedule;
  SourceMonitor source;
  uint16_t backgroundSize = 32;
  Status whyNoServer = Status::NoServer;
  Status sourceResult;  // of the refill in progress
  Handler onRefill = nullptr;

 private:
  Device() = default;
};

}  // namespace detail
}  // namespace qentropy
