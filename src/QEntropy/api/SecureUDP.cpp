#include "SecureUDP.h"

#include "../platform/Board.h"
#include "../support/Wipe.h"
#include "Device.h"

namespace qentropy {

using detail::Device;
using detail::Lock;
namespace board = detail::board;

namespace {

// A server that has lost the connection says nothing, so silence has to stand for that.
constexpr uint32_t SilentPackets = 2;
constexpr uint32_t SilentMs = 2000;

}  // namespace

SecureUDP::SecureUDP(const char* credentials)
    : credentials_(credentials),
      connection_(link_, Device::instance(), Device::instance().settings) {}

SecureUDP::SecureUDP(const char* credentials, UDP& transport) : SecureUDP(credentials) {
  link_.setTransport(transport);
}

SecureUDP::~SecureUDP() { close(); }

uint8_t SecureUDP::begin(uint16_t) {
  const Lock lock(Device::instance().network);
  close();
  detail::Credentials parsed;
  status_ = parseCredentials(credentials_, parsed);
  if (status_.ok()) status_ = server_.load(parsed);
  return status_.ok();
}

void SecureUDP::stop() { close(); }

void SecureUDP::close() {
  const Lock lock(Device::instance().network);
  connection_.close();
  server_.peer.clear();
  detail::wipe(out_, sizeof out_);
  detail::wipe(in_, sizeof in_);
  outSize_ = 0;
  dropReceived();
  status_ = Status::NotStarted;
}

int SecureUDP::beginPacket(IPAddress, uint16_t port) { return beginPacket("", port); }

int SecureUDP::beginPacket(const char*, uint16_t) {
  outSize_ = 0;
  overflowed_ = false;
  return server_.peer.context != nullptr;
}

size_t SecureUDP::write(uint8_t byte) { return write(&byte, 1); }

size_t SecureUDP::write(const uint8_t* data, size_t size) {
  overflowed_ = overflowed_ || size > sizeof out_ - outSize_;
  if (overflowed_ || size == 0) return 0;
  memcpy(out_ + outSize_, data, size);
  outSize_ += size;
  return size;
}

int SecureUDP::endPacket() {
  if (server_.peer.context == nullptr) return 0;
  const Lock lock(Device::instance().network);
  status_ = overflowed_ || outSize_ == 0 ? Status::BadArgument : connect();
  if (status_.ok()) {
    status_ = connection_.send(out_, outSize_);
    if (!status_.ok()) connection_.close();
    if (unanswered_++ == 0) unansweredSince_ = board::now();
    sent_++;
  }
  detail::wipe(out_, outSize_);
  outSize_ = 0;
  return status_.ok();
}

Status SecureUDP::connect() {
  receive();  // it may be the server's goodbye
  const bool silent = unanswered_ >= SilentPackets && board::now() - unansweredSince_ >= SilentMs;
  if (connection_.connectedTo(server_) && !silent && sent_ < detail::Connection::MaxMessages) {
    return Status::Ok;
  }
  connection_.close();
  unanswered_ = sent_ = 0;
  dropReceived();

  detail::Deadline deadline;
  deadline.start(Device::instance().settings.timeoutMs, detail::Pace::Blocking, board::now());
  Status status = Device::instance().reservoir.checkReady();
  if (!status.ok()) return status;
  while ((status = pollConnect(board::now())) == Status::Pending) {
    if (deadline.passed(board::now())) {
      status = connection_.explainSilence();
      break;
    }
    board::pause();
  }
  if (status.ok()) status = connection_.deliverHandshakeEntropy();
  if (!status.ok()) connection_.close();
  return status;
}

// Unlike a refill, this waits until the server has our Finished: the caller may never retransmit.
Status SecureUDP::pollConnect(detail::Millis now) {
  if (!connection_.connectedTo(server_)) {
    const Status status = connection_.connect(server_, now);
    if (!status.ok()) return status;
  }
  const Status status = receive();
  if (status != Status::Pending) return status;
  if (connection_.session().acknowledged()) return Status::Ok;
  connection_.repeatFinishedIfDue(now);
  return Status::Pending;
}

Status SecureUDP::receive() {
  if (held_ || available() > 0 || !connection_.connectedTo(server_)) return Status::Pending;
  inSize_ = inRead_ = 0;
  const Status status = connection_.receive(in_, sizeof in_, inSize_);
  if (status.ok()) {
    held_ = true;
    unanswered_ = 0;
  } else if (status != Status::Pending) {
    status_ = status;
    connection_.close();
  }
  return status;
}

void SecureUDP::dropReceived() {
  inSize_ = inRead_ = 0;
  held_ = false;
}

int SecureUDP::parsePacket() {
  const Lock lock(Device::instance().network, Lock::IfFree);
  if (!lock.held()) return 0;
  flush();
  receive();
  held_ = false;
  return available();
}

int SecureUDP::available() { return held_ ? 0 : static_cast<int>(inSize_ - inRead_); }

int SecureUDP::read() { return available() > 0 ? in_[inRead_++] : -1; }

int SecureUDP::read(unsigned char* out, size_t capacity) {
  const size_t left = static_cast<size_t>(available());
  const size_t count = capacity < left ? capacity : left;
  if (count > 0) memcpy(out, in_ + inRead_, count);
  inRead_ += count;
  return static_cast<int>(count);
}

int SecureUDP::read(char* out, size_t capacity) {
  return read(reinterpret_cast<unsigned char*>(out), capacity);
}

int SecureUDP::peek() { return available() > 0 ? in_[inRead_] : -1; }

void SecureUDP::flush() {
  if (!held_) inRead_ = inSize_;
}

}  // namespace qentropy
