// One board's link on loopback, with an address of its own, loss each way, and delay.
#pragma once

#include <Arduino.h>
#include <QEntropy/dtls/Link.h>
#include <arpa/inet.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <deque>
#include <random>
#include <vector>

struct Network {
  bool loses() { return std::uniform_real_distribution<>()(dice) < loss; }

  double loss = 0;
  uint32_t delayMs = 0;
  int events = epoll_create1(0);
  std::mt19937 dice{std::random_device()()};
};

class Wire final : public qentropy::detail::Link {
 public:
  Wire(Network& network, uint32_t number) : network_(network), number_(number) {}
  ~Wire() { close(); }

  qentropy::Status open(const char*, uint16_t port) override {
    close();
    socket_ = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    const sockaddr_in own = {AF_INET, 0, {htonl(0x7F010001 + number_)}, {}};
    const sockaddr_in server = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    epoll_event event = {EPOLLIN, {this}};
    const bool opened =
        socket_ >= 0 && bind(socket_, reinterpret_cast<const sockaddr*>(&own), sizeof own) == 0 &&
        connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server) == 0 &&
        epoll_ctl(network_.events, EPOLL_CTL_ADD, socket_, &event) == 0;
    connections++;
    return opened ? qentropy::Status::Ok : qentropy::Status::NoNetwork;
  }

  void close() override {
    if (socket_ >= 0) ::close(socket_);
    socket_ = -1;
    arriving_.clear();
  }

  void write(const uint8_t* data, size_t size, size_t mtu) override {
    if (out_.size() + size > mtu) flush();
    out_.insert(out_.end(), data, data + size);
  }

  void flush() override {
    if (!out_.empty() && !network_.loses()) send(socket_, out_.data(), out_.size(), 0);
    out_.clear();
  }

  bool next() override {
    flush();
    current_.clear();
    if (!hasNews()) return false;
    current_.swap(arriving_.front().second);
    arriving_.pop_front();
    return true;
  }

  size_t read(uint8_t* out, size_t capacity) override {
    const size_t size = current_.size() <= capacity ? current_.size() : 0;
    std::copy_n(current_.begin(), size, out);
    current_.clear();
    return size;
  }

  // For when the socket is readable. The queue is as short as an ESP32's.
  void collect() {
    uint8_t datagram[1500];
    for (ssize_t size = 0; (size = recv(socket_, datagram, sizeof datagram, 0)) > 0;) {
      if (network_.loses() || arriving_.size() >= 6) continue;
      arriving_.emplace_back(millis() + network_.delayMs, Bytes(datagram, datagram + size));
    }
  }

  bool hasNews() const { return !arriving_.empty() && arriving_.front().first <= millis(); }

  unsigned connections = 0;

 private:
  using Bytes = std::vector<uint8_t>;

  Network& network_;
  uint32_t number_;
  int socket_ = -1;
  Bytes out_, current_;
  std::deque<std::pair<unsigned long, Bytes>> arriving_;
};
