#pragma once

#include "../dtls/Group.h"

namespace qentropy {

// What a refill does with several servers.
enum class ServerPolicy : uint8_t {
  Failover,  // ask one after another until one delivers
  MixAll,    // ask every one; succeed only if all deliver
};

namespace detail {

struct Settings {
  static constexpr uint32_t MinRetransmitMs = 20;
  static constexpr uint32_t MaxRetransmitMs = 60000;
  static constexpr uint16_t MinMtu = 256;
  static constexpr uint16_t MaxMtu = 1460;  // the ESP32's UDP class splits anything larger

  uint32_t timeoutMs = 8000;
  uint32_t retransmitMs = 200;  // for a LAN; RFC 7252's two seconds are for the open Internet
  uint16_t mtu = 1452;  // what Ethernet leaves under IPv6; the hybrid hello needs most of it
  Group group = Group::MlKem512;
  bool groupChosen = false;  // otherwise the credentials choose
  bool directOnly = false;
  bool keepConnection = false;
  ServerPolicy serverPolicy = ServerPolicy::Failover;
};

}  // namespace detail
}  // namespace qentropy
