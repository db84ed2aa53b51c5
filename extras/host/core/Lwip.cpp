#include <string.h>

#include <mutex>
#include <string>
#include <thread>

#include "HostChip.h"
#include "lwip/dns.h"
#include "lwip/sockets.h"
#include "lwip/tcpip.h"

namespace {

std::mutex tcpipTask;  // lwIP makes all its calls from one task

bool endsWith(const std::string& name, const std::string& end) {
  return name.size() > end.size() && name.compare(name.size() - end.size(), end.size(), end) == 0;
}

uint32_t askResolver(const std::string& name) {
  addrinfo hints = {};
  hints.ai_family = AF_INET;
  addrinfo* list = nullptr;
  if (getaddrinfo(name.c_str(), nullptr, &hints, &list) != 0) return 0;
  const uint32_t address = reinterpret_cast<sockaddr_in*>(list->ai_addr)->sin_addr.s_addr;
  freeaddrinfo(list);
  return address;
}

void lookUp(const std::string& name, dns_found_callback found, void* argument) {
  ip_addr_t address = {};
  if (endsWith(name, ".local")) {
    address.ip4.addr = host::askByMulticast(name.c_str());
  } else if (!endsWith(name, ".invalid")) {  // RFC 6761, 6.4: no query need leave the machine
    address.ip4.addr = askResolver(name);
  }
  const std::lock_guard<std::mutex> turn(tcpipTask);
  found(name.c_str(), address.ip4.addr != 0 ? &address : nullptr, argument);
}

}  // namespace

err_t tcpip_try_callback(void (*function)(void*), void* argument) {
  std::thread([=] {
    const std::lock_guard<std::mutex> turn(tcpipTask);
    function(argument);
  }).detach();
  return ERR_OK;
}

err_t dns_gethostbyname_addrtype(const char* name, ip_addr_t*, dns_found_callback found,
                                 void* argument, uint8_t) {
  std::thread(lookUp, std::string(name), found, argument).detach();
  return ERR_INPROGRESS;
}
