// The library's link, with a stopwatch. The epoch of each DTLS record (RFC 9147, 6.1) tells which
// phase the work that follows belongs to.
#pragma once

#include <QEntropy/platform/UdpLink.h>

#ifdef QENTROPY_RV32  // under the emulator of extras/bench
#include <Meter.h>
const char* const WORK_UNIT = "instructions";
inline uint32_t workDone() { return rv32::instructions(); }
#else
const char* const WORK_UNIT = "us";
inline uint32_t workDone() { return micros(); }
#endif

struct Cost {
  enum Phase { KeyExchange, Verification, Request, Pool, PhaseCount };

  uint32_t work[PhaseCount] = {};
  uint32_t networkUs = 0;
  uint32_t sent = 0;
  uint32_t received = 0;
};

class TimedLink final : public qentropy::detail::Link {
 public:
  void start() {
    cost_ = Cost();
    phase_ = Cost::KeyExchange;
    since_ = workDone();
  }

  // Waiting counts as the network's time, and as no phase's work.
  void wait() {
    enter(phase_);
    const uint32_t before = micros();
    delay(1);
    cost_.networkUs += micros() - before;
    since_ = workDone();
  }

  Cost stop() {
    enter(phase_);
    return cost_;
  }

  qentropy::Status open(const char* host, uint16_t port) override {
    next_ = size_ = 0;
    return udp_.open(host, port);
  }

  void close() override { udp_.close(); }
  void flush() override { udp_.flush(); }

  void write(const uint8_t* data, size_t size, size_t mtu) override {
    if (phaseOf(data[0]) == Cost::Request) enter(Cost::Request);
    cost_.sent += size;
    udp_.write(data, size, mtu);
  }

  bool next() override {
    next_ = size_ = 0;
    if (!udp_.next()) return false;
    size_ = udp_.read(datagram_, sizeof datagram_);
    cost_.received += size_;
    return true;
  }

  // A leading plaintext record goes alone, so that the key exchange ends before the rest is read.
  size_t read(uint8_t* out, size_t capacity) override {
    const uint8_t* record = datagram_ + next_;
    size_t size = size_ - next_;
    if (size <= PlainHeaderSize || size > capacity) return 0;
    enter(phaseOf(record[0]));
    const size_t plainSize = PlainHeaderSize + (record[11] << 8 | record[12]);
    if (phase_ == Cost::KeyExchange && plainSize < size) size = plainSize;
    memcpy(out, record, size);
    next_ += size;
    return size;
  }

 private:
  static constexpr size_t PlainHeaderSize = 13;

  static Cost::Phase phaseOf(uint8_t firstByte) {
    if ((firstByte & 0xE0) != 0x20) return Cost::KeyExchange;
    return (firstByte & 3) == 2 ? Cost::Verification : Cost::Request;
  }

  void enter(Cost::Phase phase) {
    const uint32_t now = workDone();
    cost_.work[phase_] += now - since_;
    since_ = now;
    phase_ = phase;
  }

  qentropy::detail::UdpLink udp_;
  uint8_t datagram_[1460] = {};
  size_t next_ = 0;
  size_t size_ = 0;
  Cost cost_;
  Cost::Phase phase_ = Cost::KeyExchange;
  uint32_t since_ = 0;
};
