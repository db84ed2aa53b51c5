#include "Reservoir.h"

#include "../platform/Board.h"
#include "../support/Wipe.h"

namespace qentropy {
namespace detail {

Reservoir::Reservoir() : storage_(&board::storage()) {}

void Reservoir::setStorage(Storage* storage) {
  const Lock lock(mutex_);
  storage_ = storage;
}

void Reservoir::requireDirect(uint32_t maxAgeMs) {
  const Lock lock(mutex_);
  directMaxAgeMs_ = maxAgeMs;
}

Status Reservoir::start(const uint8_t* firstSecret) {
  const Lock lock(mutex_);
  if (state_.ok()) {
    if (firstSecret != nullptr) pool_.add(Origin::Enrolment, firstSecret, SeedSize, 0);
    return Status::Ok;
  }
  if (!started()) {
    if (!Pool::selfTest()) return state_ = Status::SelfTestFailed;
    // No credit, but boards with cloned flash part ways here.
    const uint64_t distinct[] = {board::chipId(), board::now()};
    pool_.add(Origin::Board, distinct, sizeof distinct, 0);
  }
  state_ = Status::NotReady;
  stir();
  state_ = seeds_.restore(pool_, storage_, board::sleepMemory(), firstSecret, board::now());
  creditSaved_ = state_.ok() && pool_.full();
  checkReady();
  return Status::Ok;
}

void Reservoir::stop() {
  const Lock lock(mutex_);
  pool_.clear();
  seeds_.clear();
  statistics_ = Statistics();
  directPending_ = 0;
  hadDirect_ = false;
  hadTrng_ = false;
  creditSaved_ = false;
  refilled_ = false;
  state_ = Status::NotStarted;
}

bool Reservoir::started() {
  const Lock lock(mutex_);
  return state_ != Status::NotStarted && state_ != Status::SelfTestFailed;
}

Status Reservoir::add(Origin origin, const void* data, size_t size, uint32_t bits) {
  const Lock lock(mutex_);
  if (!started()) return state_;
  pool_.add(origin, data, size, bits);
  count(origin, size);
  return Status::Ok;
}

void Reservoir::count(Origin origin, size_t size) {
  if (origin == Origin::Board) return;
  if (origin != Origin::Sketch && origin != Origin::Trng) refilled_ = true;
  if (origin == Origin::Direct) {
    statistics_.directBytes += size;
    noteDirect(size);
  } else if (origin == Origin::Mixed || origin == Origin::Handshake) {
    statistics_.mixedBytes += size;
  } else {
    statistics_.localBytes += size;
  }
}

// 256 bits that came in several replies are as old as the first of them.
void Reservoir::noteDirect(size_t size) {
  constexpr size_t Enough = Pool::ReadyBits / 8;
  if (directPending_ == 0 || size >= Enough) pendingSince_ = board::now();
  directPending_ += size;
  if (directPending_ < Enough) return;
  directPending_ = 0;
  lastDirect_ = pendingSince_;
  hadDirect_ = true;
}

// The TRNG reports nothing about itself, so it gets half credit, and only if the radio was on both
// before and after the read.
void Reservoir::stir() {
  const Lock lock(mutex_);
  Secret<2 * Pool::ReadyBits / 8> sample;
  bool trusted = board::trngTrusted();
  board::trng(sample.bytes, sample.size());
  trusted = trusted && board::trngTrusted();
  add(trusted ? Origin::Trng : Origin::Board, sample.bytes, sample.size(),
      trusted ? uint32_t{Pool::ReadyBits} : 0);
  if (trusted && !hadTrng_) {
    hadTrng_ = true;
    creditSaved_ = false;
  }
}

Status Reservoir::checkReady() {
  const Lock lock(mutex_);
  if (!started()) return state_;
  // Even a pool that started from a seed takes the first chance at noise of its own.
  if (!hadTrng_ && board::trngTrusted()) stir();
  if (pool_.full() && !creditSaved_) {
    state_ = Status::Ok;
    creditSaved_ = true;
    seeds_.save(pool_, board::now(), SeedStore::Occasion::LocalEntropy);
  }
  return state_;
}

Status Reservoir::checkOutput() {
  const Lock lock(mutex_);
  const Status status = checkReady();
  if (!status.ok() || directMaxAgeMs_ == 0) return status;
  const bool fresh = hadDirect_ && board::now() - lastDirect_ <= directMaxAgeMs_;
  return fresh ? Status::Ok : Status::DirectEntropyStale;
}

Status Reservoir::draw(void* out, size_t size) {
  const Lock lock(mutex_);
  const Status status = drawIf(checkOutput(), out, size);
  if (status.ok()) statistics_.drawnBytes += size;
  return status;
}

Status Reservoir::drawForHandshake(void* out, size_t size) {
  const Lock lock(mutex_);
  return drawIf(checkReady(), out, size);
}

Status Reservoir::drawIf(Status allowed, void* out, size_t size) {
  if (size == 0) return allowed;
  if (out == nullptr) return Status::BadArgument;
  if (allowed.ok()) {
    pool_.draw(static_cast<uint8_t*>(out), size);
  } else {
    wipe(out, size);
  }
  return allowed;
}

void Reservoir::recordRefill(Status result, uint8_t server, const char* group) {
  const Lock lock(mutex_);
  statistics_.server = server;
  statistics_.group = group;
  const Millis now = board::now();
  if (result.ok()) {
    statistics_.refills++;
    lastRefill_ = now;
  } else {
    statistics_.failures++;
    statistics_.lastError = result;
  }
  // A refill that failed may still have brought something.
  if (refilled_ && checkReady().ok()) {
    seeds_.save(pool_, now, SeedStore::Occasion::Refill);
    refilled_ = false;
  }
}

uint64_t Reservoir::drawnBytes() {
  const Lock lock(mutex_);
  return statistics_.drawnBytes;
}

Statistics Reservoir::statistics() {
  const Lock lock(mutex_);
  Statistics copy = statistics_;
  if (copy.refills > 0) {
    const Millis age = board::now() - lastRefill_;
    copy.lastRefillAgeMs =
        age < Statistics::Never ? static_cast<uint32_t>(age) : Statistics::Never - 1;
  }
  return copy;
}

}  // namespace detail
}  // namespace qentropy
