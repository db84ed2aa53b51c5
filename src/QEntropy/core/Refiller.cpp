#include "Refiller.h"

namespace qentropy {
namespace detail {
namespace {

// Long enough for a slow Wi-Fi join. Whoever reads the key meanwhile can read the refill.
constexpr Millis PreparedKeyLifeMs = 30000;

bool allowed(size_t size) { return size >= 1 && size <= 1024; }

}  // namespace

Refiller::Refiller(Board& board, Reservoir& reservoir, PoolAccess& pool, const Settings& settings)
    : board_(board),
      reservoir_(reservoir),
      pool_(pool),
      reports_(board.mutex(Board::Reports)),
      mutex_(board.mutex(Board::Network)),
      settings_(settings),
      schedule_(board.sleepState().schedule) {}

void Refiller::dropServers(Status why) {
  const Lock lock(mutex_);
  if (remote_ != nullptr) remote_->clear();
  remote_ = nullptr;
  whyNoServer_ = why;
}

void Refiller::use(Remote& remote) {
  const Lock lock(mutex_);
  remote_ = &remote;
}

Status Refiller::addSource(Source& source, uint8_t bitsPerByte) {
  if (bitsPerByte < 1 || bitsPerByte > 8) return Status::BadArgument;
  const Lock lock(mutex_);
  if (!reservoir_.started()) return reservoir_.readiness();
  source_.attach(source, bitsPerByte);
  const Status status = source_.read(reservoir_, (Pool::ReadyBits + bitsPerByte - 1) / bitsPerByte);
  reservoir_.catchUp();
  return status;
}

void Refiller::dropSource() {
  const Lock lock(mutex_);
  source_ = LocalFeed();
}

Status Refiller::setPolicy(uint32_t intervalMs, uint32_t bytesDrawn, size_t size) {
  if (!allowed(size)) return Status::BadSize;
  const Lock lock(mutex_);
  schedule_.setPolicy(intervalMs, bytesDrawn);
  backgroundSize_ = static_cast<uint16_t>(size);
  return Status::Ok;
}

void Refiller::requireDirect(uint32_t maxAgeMs) {
  const Lock lock(mutex_);
  schedule_.setFreshness(maxAgeMs);
  reservoir_.requireDirect(maxAgeMs);
  if (maxAgeMs > 0 && !reservoir_.outputAllowed().ok()) schedule_.owe();
}

void Refiller::restartSchedule() {
  const Lock lock(mutex_);
  schedule_.restart();
}

void Refiller::forgiveFailures() {
  const Lock lock(mutex_);
  schedule_.forgive();
}

bool Refiller::due() {
  const Lock lock(mutex_);
  return reservoir_.started() && schedule_.due(scheduleTime(), reservoir_.drawnBytes());
}

Status Refiller::prepare(size_t size) {
  if (!allowed(size)) return Status::BadSize;
  const Lock lock(mutex_);
  if (!reservoir_.started()) return reservoir_.readiness();
  if (remote_ == nullptr) return whyNoServer_;
  wipeOldKey();
  const Status status = remote_->prepare(static_cast<uint16_t>(size));
  if (status != Status::Pending) return status;
  keyExpiry_ = board_.now() + PreparedKeyLifeMs;
  return Status::Ok;
}

void Refiller::wipeOldKey() {
  if (keyExpiry_ == 0 || board_.now() < keyExpiry_) return;
  keyExpiry_ = 0;
  disconnect();
}

Status Refiller::refill(size_t size) {
  if (!allowed(size)) return Status::BadSize;
  Status status;
  {
    const Lock lock(mutex_);
    if (!reservoir_.started()) return reservoir_.readiness();
    for (status = start(size, Pace::Blocking); status == Status::Pending; status = poll()) {
      board_.pause();
    }
    finish(status);
  }
  reports_.report(status);
  return status;
}

void Refiller::loop() {
  Status status = Status::Pending;
  {
    const Lock lock(mutex_, Lock::IfFree);
    if (!lock.held()) return;
    wipeOldKey();
    if (remote_ != nullptr && remote_->busy()) {
      status = poll();
    } else if (due()) {
      const size_t least = settings_.directOnly ? size_t{DirectAge::EnoughBytes} : 1;
      status = start(backgroundSize_ > least ? backgroundSize_ : least, Pace::Background);
    }
    if (status == Status::Pending) return;
    finish(status);
  }
  reports_.report(status);
}

void Refiller::disconnect() {
  const Lock lock(mutex_);
  if (remote_ != nullptr) remote_->stop();
}

Status Refiller::start(size_t size, Pace pace) {
  wipeOldKey();
  keyExpiry_ = 0;
  const bool local = source_.attached();
  sourceResult_ = local ? source_.read(reservoir_, size) : Status::Ok;
  if (remote_ == nullptr)
    return local && whyNoServer_ == Status::NoServer ? sourceResult_ : whyNoServer_;
  reservoir_.catchUp();
  const Status ready = reservoir_.readiness();
  if (!ready.ok()) return ready;
  remote_->start(static_cast<uint16_t>(size), pace, board_.now());
  return poll();
}

Status Refiller::poll() {
  const Status status = remote_->poll(board_.now());
  return status.ok() ? sourceResult_ : status;
}

void Refiller::finish(Status result) {
  const Remote::Outcome outcome = remote_ != nullptr ? remote_->outcome() : Remote::Outcome();
  reservoir_.recordRefill(result, outcome);
  if (result.ok()) {
    schedule_.succeeded(scheduleTime(), reservoir_.drawnBytes(), pool_.noise());
  } else {
    schedule_.failed(scheduleTime(), outcome.retryAfterSeconds, pool_.noise());
  }
}

}  // namespace detail
}  // namespace qentropy
