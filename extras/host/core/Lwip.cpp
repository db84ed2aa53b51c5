#include <string.h>

#include <string>
#include <thread>

#include "lwip/dns.h"
#include "lwip/sockets.h"
#include "lwip/tcpip.h"

namespace {

void lookUp(const std::string& name, dns_found_callback found, void* argument) {
  // RFC 6761, 6.4: no query need leave the machine for these.
  const std::string invalid = ".invalid";
  const bool hopeless = name.size() > invalid.size() &&
                        name.compare(name.size() - invalid.size(), invalid.size(), invalid) == 0;
  addrinfo hints = {};
  hints.ai_family = AF_INET;
  addrinfo* list = nullptr;
  if (hopeless || getaddrinfo(name.c_str(), nullptr, &hints, &list) != 0) {
    found(name.c_str(), nullptr, argument);
    return;
  }
  const ip_addr_t address = {{reinterpret_cast<sockaddr_in*>(list->ai_addr)->sin_addr.s_addr}};
  freeaddrinfo(list);
  found(name.c_str(), &address, argument);
}

}  // namespace

err_t tcpip_try_callback(void (*function)(void*), void* argument) {
  std::thread(function, argument).detach();
  return ERR_OK;
}

err_t dns_gethostbyname_addrtype(const char* name, ip_addr_t*, dns_found_callback found,
                                 void* argument, uint8_t) {
  std::thread(lookUp, std::string(name), found, argument).detach();
  return ERR_INPROGRESS;
}
