#include "UdpLink.h"

#include "Resolver.h"

namespace qentropy {
namespace detail {

namespace {

// The core cuts a longer datagram to this size without saying so.
constexpr size_t CutAt = 1460;

}  // namespace

Status UdpLink::open(const char* host, uint16_t port) {
  if (open_) close();
  port_ = port;
  address_ = IPAddress();
  const bool numeric = address_.fromString(host);
  name_ = numeric || udp_ == &own_ ? nullptr : host;
  Status status;
  if (udp_ == &own_) {
    status = openOwnSocket(host, numeric);
  } else if (!udp_->begin(0)) {
    status = Status::NoNetwork;
  }
  open_ = status.ok();
  return status;
}

Status UdpLink::openOwnSocket(const char* host, bool numeric) {
  if (!networkUp()) return Status::NoNetwork;
  if (!numeric) {
    if (strchr(host, ':') != nullptr) return Status::NoNetwork;  // IPv6 on core 2.x
    const Status status = lookUp(host, address_);
    if (!status.ok()) return status;
  }
  return bind();
}

Status UdpLink::bind() {
#if ESP_ARDUINO_VERSION_MAJOR >= 3
  const IPAddress any(address_.type());
#else
  const IPAddress any;
#endif
  if (own_.begin(any, 0)) return Status::Ok;
  own_.stop();  // a failed begin() can keep its buffer
  return Status::OutOfMemory;
}

Status UdpLink::lookUp(const char* name, IPAddress& address) {
  uint32_t found = 0;
  const Status status = resolve(name, resolving_, found);
  resolving_ = status == Status::Pending;
  if (status.ok()) address = IPAddress(found);
  return status;
}

// A transport of the sketch's would block, and may have no mDNS.
Status UdpLink::relocate(const char* name) {
  if (udp_ != &own_) return Status::HostNotFound;
  const IPAddress before = address_;
  const Status status = lookUp(name, address_);
  if (!status.ok()) return status;
  if (address_ == before) return Status::HostNotFound;
  return bind();  // the old address may have been IPv6
}

void UdpLink::close() {
  resolving_ = false;
  if (!open_) return;
  flush();
  udp_->stop();
  unread_ = 0;
  open_ = false;
}

// A transport of the sketch's may have a network stack of its own.
bool UdpLink::down() const { return udp_ == &own_ && !networkUp(); }

void UdpLink::write(const uint8_t* data, size_t size, size_t mtu) {
  if (written_ + size > mtu) flush();
  // The address is given anew for each datagram, since receiving overwrites it.
  if (written_ == 0 && (name_ != nullptr ? udp_->beginPacket(name_, port_)
                                         : udp_->beginPacket(address_, port_)) != 1) {
    return;
  }
  udp_->write(data, size);
  written_ += size;
}

void UdpLink::flush() {
  if (written_ > 0) udp_->endPacket();
  written_ = 0;
}

bool UdpLink::next() {
  flush();
  discard();
  const int size = udp_->parsePacket();
  if (size <= 0) return false;
  unread_ = static_cast<size_t>(size);
  if (udp_->remotePort() != port_ || (name_ == nullptr && !(udp_->remoteIP() == address_)))
    discard();
  return true;
}

size_t UdpLink::read(uint8_t* out, size_t capacity) {
  if (unread_ > capacity || unread_ >= CutAt) discard();
  if (unread_ == 0) return 0;
  const int size = udp_->read(out, unread_);
  unread_ = 0;
  return size > 0 ? static_cast<size_t>(size) : 0;
}

// parsePacket() finds nothing until the last datagram has been read to its end, and what flush()
// does differs between versions of the core.
void UdpLink::discard() {
  uint8_t scrap[64];
  while (unread_ > 0 && udp_->read(scrap, sizeof scrap) > 0) {
  }
  unread_ = 0;
}

}  // namespace detail
}  // namespace qentropy
