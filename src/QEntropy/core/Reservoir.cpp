#include "Reservoir.h"

namespace qentropy {
namespace detail {

using Event = Readiness::Event;

Reservoir::Reservoir(Board& board)
    : board_(board),
      seedsMutex_(board.mutex(Board::Seeds)),
      storage_(&board.storage()),
      mutex_(board.mutex(Board::Output)) {}

void Reservoir::setStorage(Storage* storage) {
  const Lock lock(seedsMutex_);
  storage_ = storage;
}

void Reservoir::requireDirect(uint32_t maxAgeMs) {
  const Lock lock(mutex_);
  directMaxAgeMs_ = maxAgeMs;
}

void Reservoir::setListener(Listener listener) {
  const Lock lock(seedsMutex_);
  listener_ = listener;
}

bool Reservoir::started() const {
  const Lock lock(mutex_);
  return readiness_.started();
}

Status Reservoir::readiness() const {
  const Lock lock(mutex_);
  return readiness_.status();
}

Status Reservoir::outputAllowed() const {
  const Lock lock(mutex_);
  if (!readiness_.ready() || directMaxAgeMs_ == 0) return readiness_.status();
  return direct_.within(directMaxAgeMs_, board_.now()) ? Status::Ok : Status::DirectEntropyStale;
}

uint64_t Reservoir::drawnBytes() const {
  const Lock lock(mutex_);
  return board_.sleepState().drawnBytes;
}

Statistics Reservoir::statistics() const {
  const Lock lock(mutex_);
  Statistics copy = statistics_;
  if (copy.refills > 0) {
    const Millis age = board_.now() - lastRefill_;
    copy.lastRefillAgeMs =
        age < Statistics::Never ? static_cast<uint32_t>(age) : Statistics::Never - 1;
  }
  return copy;
}

Status Reservoir::start(const uint8_t* firstSecret) {
  const Lock seeds(seedsMutex_);
  {
    const Lock lock(mutex_);
    if (readiness_.ready()) {
      if (firstSecret != nullptr) pool_.add(Origin::Enrolment, firstSecret, SeedSize, 0);
      return Status::Ok;
    }
    if (!readiness_.started()) {
      readiness_.handle(Pool::selfTest() ? Event::SelfTestPassed : Event::SelfTestFailed);
      if (!readiness_.started()) return readiness_.status();
      // No credit, but boards with cloned flash part ways here.
      const uint64_t distinct[] = {board_.chipId(), board_.now()};
      pool_.add(Origin::Board, distinct, sizeof distinct, 0);
    }
  }
  stir();
  {
    const Lock lock(mutex_);
    chores_ = board_.storageStarted() ? 0 : FinishBoot;
    noteRestored(
        seeds_.restore(pool_, storage_, board_.sleepState().seeds, firstSecret, board_.now()));
  }
  announceGain();
  catchUp();
  return Status::Ok;
}

void Reservoir::stop() {
  const Lock seeds(seedsMutex_);
  const Lock lock(mutex_);
  pool_.clear();
  seeds_.clear();
  readiness_.handle(Event::Stop);
  direct_ = DirectAge();
  statistics_ = Statistics();
  chores_ = 0;
}

void Reservoir::catchUp() {
  bool wantsNoise = false;
  {
    const Lock lock(mutex_);
    wantsNoise = readiness_.wantsChipNoise();
    if (!wantsNoise && (chores_ & (FinishBoot | SaveCredit)) == 0) return;
  }
  finishBoot(Lock::Wait);
  if (wantsNoise && board_.radioOn()) stir();
  save(SaveCredit, Lock::IfFree);  // output does not wait for another task's write
}

bool Reservoir::owes(Chore chore) const {
  const Lock lock(mutex_);
  return (chores_ & chore) != 0;
}

// Of several tasks that have seen a chore, only one gets it.
bool Reservoir::takeOn(Chore chore) {
  const bool owed = (chores_ & chore) != 0;
  chores_ &= ~chore;
  return owed;
}

void Reservoir::finishBoot(Lock::Patience patience) {
  if (!owes(FinishBoot) || !board_.storageStarted()) return;
  const Lock seeds(seedsMutex_, patience);
  if (!seeds.held()) return;
  {
    const Lock lock(mutex_);
    if (!takeOn(FinishBoot)) return;
    noteRestored(seeds_.retry(pool_));
  }
  announceGain();
}

void Reservoir::noteRestored(Status restored) {
  if (restored.ok()) {
    readiness_.handle(Event::SeedReplaced);
    return;
  }
  if (pool_.full()) chores_ |= SaveCredit;
  if (storage_ != nullptr && (chores_ & FinishBoot) != 0) {
    readiness_.handle(Event::StorageNotStarted);
  } else {
    readiness_.handle(restored == Status::NotReady ? Event::NoSeed : Event::StorageFailed);
  }
}

void Reservoir::save(Chore chore, Lock::Patience patience) {
  if (!owes(chore)) return;
  const Lock seeds(seedsMutex_, patience);
  if (!seeds.held()) return;
  const Millis now = board_.now();
  Secret<Storage::RecordSize> record;
  bool forFlash = false;
  {
    const Lock lock(mutex_);
    if (!readiness_.ready() || !takeOn(chore)) return;
    using Occasion = SeedStore::Occasion;
    forFlash = seeds_.renew(
        pool_, now, chore == SaveRefill ? Occasion::Refill : Occasion::LocalEntropy, record.bytes);
  }
  if (forFlash) seeds_.store(record.bytes, now);
  announceGain();
}

void Reservoir::announceGain() {
  if (listener_ != nullptr && readiness().ok()) listener_();
}

Status Reservoir::add(Origin origin, const void* data, size_t size, uint32_t bits) {
  const Lock lock(mutex_);
  if (!readiness_.started()) return readiness_.status();
  const bool counts = pool_.add(origin, data, size, bits);
  count(origin, size);
  if (bits == 0 || !pool_.full()) return Status::Ok;
  // The chip and a local source give again and again, with refills, which are saved in any case.
  const bool first =
      readiness_.handle(origin == Origin::Trng ? Event::ChipCredited : Event::CreditFull);
  if (first || (counts && origin == Origin::Sketch)) chores_ |= SaveCredit;
  return Status::Ok;
}

void Reservoir::count(Origin origin, size_t size) {
  if (origin == Origin::Board) return;
  if (origin != Origin::Sketch && origin != Origin::Trng) chores_ |= SaveRefill;
  if (origin == Origin::Direct) {
    statistics_.directBytes += size;
    direct_.note(size, board_.now());
  } else if (origin == Origin::Mixed || origin == Origin::Handshake) {
    statistics_.mixedBytes += size;
  } else {
    statistics_.localBytes += size;
  }
}

bool Reservoir::stir() {
  TrngSample sample;
  const bool onBefore = board_.radioOn();
  board_.trng(sample.bytes, sample.size());
  return addChipSample(sample, onBefore && board_.radioOn());
}

Status Reservoir::addChipNoise(NoiseReader readWithoutRadio) {
  if (!started()) return readiness();
  TrngSample sample;
  const bool credited = board_.radioOn() ? stir()
                                         : readWithoutRadio(sample.bytes, sample.size()) &&
                                               addChipSample(sample, true);
  catchUp();
  return credited ? Status::Ok : Status::NoChipNoise;
}

bool Reservoir::addChipSample(const TrngSample& sample, bool noisy) {
  const bool trusted = noisy && sample.lively();
  add(trusted ? Origin::Trng : Origin::Board, sample.bytes, sample.size(),
      trusted ? uint32_t{Pool::ReadyBits} : 0);
  return trusted;
}

void Reservoir::recordRefill(Status result, const Remote::Outcome& outcome) {
  {
    const Lock lock(mutex_);
    statistics_.server = outcome.server;
    statistics_.group = outcome.group;
    if (result.ok()) {
      statistics_.refills++;
      lastRefill_ = board_.now();
    } else {
      statistics_.failures++;
      statistics_.lastError = result;
    }
  }
  catchUp();
  save(SaveRefill, Lock::Wait);  // a refill that failed may still have brought something
}

Status Reservoir::draw(void* out, size_t size) {
  catchUp();
  const Lock lock(mutex_);
  const Status status = drawIf(outputAllowed(), out, size);
  if (status.ok()) countDrawn(size);
  return status;
}

Status Reservoir::drawForHandshake(void* out, size_t size) {
  const Lock lock(mutex_);
  return drawIf(readiness_.status(), out, size);
}

// The XOR of the pool's bytes and the chip's is as good as the better of the two.
Status Reservoir::drawForSystem(void* out, size_t size) {
  finishBoot(Lock::IfFree);
  Status status;
  {
    const Lock lock(mutex_);
    status = drawIf(readiness_.status(), out, size);
    if (status.ok()) countDrawn(size);
  }
  if (status == Status::BadArgument || (!status.ok() && !chipWillDo())) return status;

  Secret<sizeof(uint32_t)> word;
  for (size_t i = 0; i < size; i++) {
    if (i % word.size() == 0) board_.trng(word.bytes, word.size());
    static_cast<uint8_t*>(out)[i] ^= word.bytes[i % word.size()];
  }
  return Status::Ok;
}

bool Reservoir::chipWillDo() {
  TrngSample sample;
  board_.trng(sample.bytes, sample.size());
  return board_.radioLastHeardOn() && sample.lively();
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

void Reservoir::countDrawn(size_t size) {
  statistics_.drawnBytes += size;
  board_.sleepState().drawnBytes += size;
}

}  // namespace detail
}  // namespace qentropy
