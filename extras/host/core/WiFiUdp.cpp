#include "WiFiUdp.h"

#include "WiFi.h"
#include "lwip/sockets.h"

struct WiFiUDP::Endpoint {
  Endpoint(const IPAddress& address, uint16_t port) : v6() {
    if (address.type() == IPv6) {
      v6.sin6_family = AF_INET6;
      v6.sin6_port = htons(port);
      memcpy(&v6.sin6_addr, address.bytes_, 16);
    } else {
      v4.sin_family = AF_INET;
      v4.sin_port = htons(port);
      memcpy(&v4.sin_addr, address.bytes_, 4);
    }
  }

  IPAddress address() const {
    return any.sa_family == AF_INET6 ? IPAddress(IPv6, v6.sin6_addr.s6_addr)
                                     : IPAddress(v4.sin_addr.s_addr);
  }

  union {
    sockaddr any;
    sockaddr_in v4;
    sockaddr_in6 v6;
  };
};

bool IPAddress::fromString(const char* text) {
  *this = IPAddress();
  if (inet_pton(AF_INET, text, bytes_) == 1) return true;
#if ESP_ARDUINO_VERSION_MAJOR >= 3
  if (inet_pton(AF_INET6, text, bytes_) == 1) type_ = IPv6;
#endif
  return type_ == IPv6;
}

uint8_t WiFiUDP::begin(IPAddress address, uint16_t port) {
  if (!WiFi.everStarted()) {
    fputs("assert failed: a socket was opened before Wi-Fi had started\n", stderr);
    abort();
  }
  stop();
  const Endpoint local(address, port);
  socket_ = socket(local.any.sa_family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (socket_ >= 0 && bind(socket_, &local.any, sizeof local) != 0) stop();
  return socket_ >= 0;
}

void WiFiUDP::stop() {
  if (socket_ >= 0) close(socket_);
  socket_ = -1;
  out_ = std::vector<uint8_t>();
  in_ = std::vector<uint8_t>();
  queue_.clear();
}

int WiFiUDP::beginPacket(IPAddress address, uint16_t port) {
  if (port == 0 || (socket_ < 0 && !begin(0))) return 0;
  remote_ = address;
  remotePort_ = port;
  out_.clear();
  return 1;
}

int WiFiUDP::beginPacket(const char* host, uint16_t port) {
  const hostent* entry = gethostbyname(host);
  if (entry == nullptr) return 0;
  return beginPacket(IPAddress(IPv4, reinterpret_cast<uint8_t*>(entry->h_addr_list[0])), port);
}

size_t WiFiUDP::write(uint8_t byte) {
  if (out_.size() == MaxPacketSize) {
    endPacket();
    out_.clear();
  }
  out_.push_back(byte);
  return 1;
}

size_t WiFiUDP::write(const uint8_t* data, size_t size) {
  for (size_t i = 0; i < size; i++) write(data[i]);
  return size;
}

int WiFiUDP::endPacket() {
  const Endpoint remote(remote_, remotePort_);
  return WiFi.status() == WL_CONNECTED &&
         sendto(socket_, out_.data(), out_.size(), 0, &remote.any, sizeof remote) >= 0;
}

// The queue only grows between two calls, so dropping late loses the same datagrams as lwIP does.
void WiFiUDP::fillQueue() {
  for (;;) {
    uint8_t data[MaxPacketSize];
    Endpoint from(IPAddress(), 0);
    socklen_t fromSize = sizeof from;
    const ssize_t size = recvfrom(socket_, data, sizeof data, 0, &from.any, &fromSize);
    if (size < 0) return;
    if (queue_.size() == QueueLength || WiFi.status() != WL_CONNECTED) continue;
    queue_.push_back({from.address(), ntohs(from.v4.sin_port), {data, data + size}});
  }
}

int WiFiUDP::parsePacket() {
  if (socket_ < 0 || !in_.empty()) return 0;
  fillQueue();
  if (queue_.empty()) return 0;
  remote_ = queue_.front().address;
  remotePort_ = queue_.front().port;
  in_.swap(queue_.front().data);
  queue_.pop_front();
  return available();
}

int WiFiUDP::read() {
  uint8_t byte = 0;
  return read(&byte, 1) == 1 ? byte : -1;
}

int WiFiUDP::read(unsigned char* out, size_t capacity) {
  const auto count = static_cast<int>(std::min(capacity, in_.size()));
  std::copy_n(in_.begin(), count, out);
  in_.erase(in_.begin(), in_.begin() + count);
  return count;
}
