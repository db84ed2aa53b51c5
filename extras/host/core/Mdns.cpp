// A one-shot query (RFC 6762, 5.1). It is as strict as lwIP's resolver: the reply must have the
// query's id and repeat its one question, and the first A record counts.
#include <poll.h>
#include <string.h>

#include <sstream>
#include <string>

#include "HostChip.h"
#include "lwip/sockets.h"

namespace {

constexpr size_t HeaderSize = 12;

size_t number(const std::string& data, size_t at) {
  return at + 2 > data.size()
             ? 0
             : static_cast<uint8_t>(data[at]) << 8 | static_cast<uint8_t>(data[at + 1]);
}

std::string queryFor(const char* name) {
  std::string query("QE\1\0\0\1\0\0\0\0\0\0", HeaderSize);
  std::istringstream labels(name);
  for (std::string label; std::getline(labels, label, '.');)
    query += static_cast<char>(label.size()) + label;
  return query + std::string("\0\0\1\0\1", 5);  // type A, class IN
}

uint32_t addressIn(const std::string& reply, const std::string& query) {
  if (reply.size() < query.size() || number(reply, 0) != number(query, 0) ||
      number(reply, 4) != 1 ||
      reply.compare(HeaderSize, query.size() - HeaderSize, query, HeaderSize) != 0) {
    return 0;
  }
  size_t at = query.size();
  for (size_t left = number(reply, 6); left > 0; left--) {
    while (number(reply, at) >> 8 != 0 && number(reply, at) < 0xC000)
      at += 1 + (number(reply, at) >> 8);
    at += number(reply, at) >= 0xC000 ? 2 : 1;
    // lwIP wants the class as it stands, without mDNS's cache-flush bit.
    if (number(reply, at) == 1 && number(reply, at + 2) == 1 && number(reply, at + 8) == 4) {
      return htonl(number(reply, at + 10) << 16 | number(reply, at + 12));
    }
    at += 10 + number(reply, at + 8);
  }
  return 0;
}

}  // namespace

uint32_t host::askByMulticast(const char* name) {
  const std::string query = queryFor(name);
  sockaddr_in group = {};
  group.sin_family = AF_INET;
  group.sin_port = htons(5353);
  inet_pton(AF_INET, "224.0.0.251", &group.sin_addr);
  pollfd waiting = {socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), POLLIN, 0};
  uint32_t address = 0;
  for (const int seconds : {1, 1, 2, 3}) {
    sendto(waiting.fd, query.data(), query.size(), 0, reinterpret_cast<sockaddr*>(&group),
           sizeof group);
    if (poll(&waiting, 1, 1000 * seconds) != 1) continue;
    char reply[1460];
    const ssize_t size = recv(waiting.fd, reply, sizeof reply, 0);
    address = addressIn(std::string(reply, size > 0 ? size : 0), query);
    if (address != 0) break;
  }
  close(waiting.fd);
  return address;
}
