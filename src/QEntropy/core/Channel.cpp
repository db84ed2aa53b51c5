#include "Channel.h"

namespace qentropy {
namespace detail {
namespace {

// A server that has lost the connection says nothing, so silence has to stand for that.
constexpr uint32_t SilentPackets = 2;
constexpr uint32_t SilentMs = 2000;

}  // namespace

bool Channel::open(const char* credentials) {
  const Lock lock(core_.network());
  close();
  Credentials parsed;
  status_ = parseCredentials(credentials, parsed);
  if (status_.ok()) status_ = server_.load(parsed);
  return status_.ok();
}

void Channel::close() {
  const Lock lock(core_.network());
  connection_.close();
  server_.peer.clear();
  wipe(out_, sizeof out_);
  wipe(in_, sizeof in_);
  outSize_ = 0;
  dropReceived();
  status_ = Status::NotStarted;
}

Status Channel::setAddress(const char* host, uint16_t port) {
  const Lock lock(core_.network());
  if (server_.peer.context == nullptr) return Status::NotStarted;
  connection_.close();
  return server_.setAddress(host, port);
}

bool Channel::beginPacket() {
  outSize_ = 0;
  overflowed_ = false;
  return server_.peer.context != nullptr;
}

size_t Channel::write(const uint8_t* data, size_t size) {
  overflowed_ = overflowed_ || size > sizeof out_ - outSize_;
  if (overflowed_ || size == 0) return 0;
  memcpy(out_ + outSize_, data, size);
  outSize_ += size;
  return size;
}

bool Channel::endPacket() {
  if (server_.peer.context == nullptr) return false;
  const Lock lock(core_.network());
  status_ = overflowed_ || outSize_ == 0 ? Status::BadArgument : connect();
  if (status_.ok()) {
    status_ = connection_.send(out_, outSize_);
    if (!status_.ok()) connection_.close();
    if (unanswered_++ == 0) unansweredSince_ = core_.board.now();
    sent_++;
  }
  wipe(out_, outSize_);
  outSize_ = 0;
  return status_.ok();
}

Status Channel::connect() {
  receive();  // it may be the server's goodbye
  const bool silent =
      unanswered_ >= SilentPackets && core_.board.now() - unansweredSince_ >= SilentMs;
  const bool usable = !silent && sent_ < Connection::MaxMessages && !connection_.linkDown();
  if (connection_.connectedTo(server_) && usable) {
    return Status::Ok;
  }
  connection_.close();
  unanswered_ = sent_ = 0;
  dropReceived();

  Deadline deadline;
  deadline.start(core_.settings.timeoutMs, Pace::Blocking, core_.board.now());
  core_.reservoir.catchUp();
  Status status = core_.reservoir.readiness();
  if (status.ok()) status = core_.keyring.refresh(server_);
  if (!status.ok()) return status;
  if (server_.peer.mode == Mode::Invitation) return Status::NotJoined;
  while ((status = pollConnect(core_.board.now())) == Status::Pending) {
    if (deadline.passed(core_.board.now())) {
      status = connection_.explainSilence();
      break;
    }
    core_.board.pause();
  }
  if (status.ok()) status = connection_.deliverHandshakeEntropy();
  if (!status.ok()) connection_.close();
  return status;
}

// Unlike a refill, this waits until the server has our Finished: the caller may never retransmit.
Status Channel::pollConnect(Millis now) {
  if (connection_.linkDown()) return Status::NoNetwork;
  if (!connection_.connectedTo(server_)) {
    const Status status = connection_.connect(server_, Wish::None, now);
    if (!status.ok()) return status;
  }
  const Status status = receive();
  if (status != Status::Pending) return status;
  if (connection_.session().acknowledged()) return Status::Ok;
  connection_.repeatFinishedIfDue(now);
  return Status::Pending;
}

Status Channel::receive() {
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

void Channel::dropReceived() {
  inSize_ = inRead_ = 0;
  held_ = false;
}

int Channel::parsePacket() {
  const Lock lock(core_.network(), Lock::IfFree);
  if (!lock.held()) return 0;
  skipPacket();
  receive();
  held_ = false;
  return available();
}

int Channel::available() const { return held_ ? 0 : static_cast<int>(inSize_ - inRead_); }

int Channel::read(unsigned char* out, size_t capacity) {
  const size_t left = static_cast<size_t>(available());
  const size_t count = capacity < left ? capacity : left;
  if (count > 0) memcpy(out, in_ + inRead_, count);
  inRead_ += count;
  return static_cast<int>(count);
}

int Channel::peek() const { return available() > 0 ? in_[inRead_] : -1; }

void Channel::skipPacket() {
  if (!held_) inRead_ = inSize_;
}

}  // namespace detail
}  // namespace qentropy
