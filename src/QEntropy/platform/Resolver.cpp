#include "Resolver.h"

#include <lwip/dns.h>
#include <lwip/netif.h>
#include <lwip/tcpip.h>
#include <string.h>

#include <atomic>

namespace qentropy {
namespace detail {
namespace {

enum State : uint32_t { Idle, Asking, Answered };

// Static, because lwIP calls back even if the caller has given up. It owns the rest while Asking.
std::atomic<uint32_t> state(Idle);
char name[254];
uint32_t answer;  // zero if there is none

void onAnswer(const char*, const ip_addr_t* address, void*) {
  answer = address == nullptr ? 0 : ip_2_ip4(address)->addr;
  state = Answered;
}

// Runs in lwIP's own task, the only one that may call its resolver.
void ask(void*) {
  ip_addr_t address;
  const err_t error =
      dns_gethostbyname_addrtype(name, &address, onAnswer, nullptr, LWIP_DNS_ADDRTYPE_IPV4);
  if (error != ERR_INPROGRESS) onAnswer(name, error == ERR_OK ? &address : nullptr, nullptr);
}

}  // namespace

// The interface stays when its link goes. lwIP makes the same test before it routes a packet.
bool networkUp() {
  const netif* route = netif_default;
  return route != nullptr && netif_is_up(route) && netif_is_link_up(route);
}

Status resolve(const char* host, bool polling, uint32_t& address) {
  const uint32_t seen = state;
  if (seen == Asking) return Status::Pending;
  if (seen == Answered && polling && strcmp(name, host) == 0) {
    state = Idle;
    address = answer;
    return address != 0 ? Status::Ok : Status::HostNotFound;
  }
  strncpy(name, host, sizeof name - 1);
  state = Asking;
  if (tcpip_try_callback(ask, nullptr) != ERR_OK) state = Idle;
  return Status::Pending;
}

}  // namespace detail
}  // namespace qentropy
