#include "Resolver.h"

#include <lwip/dns.h>
#include <lwip/netif.h>
#include <lwip/tcpip.h>
#include <string.h>

#include <atomic>

namespace qentropy {
namespace detail {
namespace {

// A question can replace one that is still open, since a dead name takes lwIP seconds. Each has a
// number, by which a late answer to an earlier one is known. All this is static, because lwIP calls
// back even if the caller has given up.
char name[254];
std::atomic<uint32_t> posted(0);    // the caller's latest question
std::atomic<uint32_t> taken(0);     // once this equals `posted`, lwIP is done with `name`
std::atomic<uint32_t> answered(0);  // once this equals `posted`, `answer` is for `name`
uint32_t answer;                    // zero if there is none

void onAnswer(const char*, const ip_addr_t* address, void* question) {
  const uint32_t number = reinterpret_cast<uintptr_t>(question);
  if (number != posted) return;
  answer = address == nullptr ? 0 : ip_2_ip4(address)->addr;
  answered = number;
}

// Runs in lwIP's own task, the only one that may call its resolver.
void ask(void* question) {
  ip_addr_t address;
  const err_t error =
      dns_gethostbyname_addrtype(name, &address, onAnswer, question, LWIP_DNS_ADDRTYPE_IPV4);
  if (error != ERR_INPROGRESS) onAnswer(name, error == ERR_OK ? &address : nullptr, question);
  taken = reinterpret_cast<uintptr_t>(question);
}

void post(const char* host) {
  const uint32_t number = posted + 1;
  strncpy(name, host, sizeof name - 1);
  posted = number;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): lwIP only hands it back
  if (tcpip_try_callback(ask, reinterpret_cast<void*>(uintptr_t{number})) == ERR_OK) return;
  name[0] = '\0';
  taken = number;
}

}  // namespace

// The interface stays when its link goes. lwIP makes the same test before it routes a packet.
bool networkUp() {
  const netif* route = netif_default;
  return route != nullptr && netif_is_up(route) && netif_is_link_up(route);
}

Status resolve(const char* host, bool polling, uint32_t& address) {
  if (taken != posted) return Status::Pending;
  if (strcmp(name, host) == 0) {
    if (answered != posted) return Status::Pending;
    if (polling) {
      name[0] = '\0';
      address = answer;
      return address != 0 ? Status::Ok : Status::HostNotFound;
    }
  }
  post(host);
  return Status::Pending;
}

}  // namespace detail
}  // namespace qentropy
