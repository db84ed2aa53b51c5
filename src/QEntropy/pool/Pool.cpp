#include "Pool.h"

#include "../support/Cursor.h"
#include "../support/Wipe.h"

namespace qentropy {
namespace detail {
namespace {

const uint8_t FirstChain[Blake2s::HashSize] = "QEntropy pool, version 1";

constexpr size_t HashStackWords = 160;

constexpr uint8_t MaxDoublings = 10;

void pushInput(Blake2s& hash, Origin origin, const void* data, size_t size) {
  uint8_t header[5];
  Writer writer(header, sizeof header);
  writer.pushNumber(static_cast<uint8_t>(origin), 1);
  writer.pushNumber(static_cast<uint32_t>(size), 4);
  hash.update(header, sizeof header);
  if (size > 0) hash.update(data, size);
}

}  // namespace

bool Pool::add(Origin origin, const void* data, size_t size, uint32_t bits) {
  if (bits > ReadyBits) bits = ReadyBits;
  if (size < ReadyBits / 8 && bits > 8 * size) bits = static_cast<uint32_t>(8 * size);
  credit_ += bits;
  if (credit_ > ReadyBits) credit_ = ReadyBits;

  const bool small = bits > 0 ? bits < ReadyBits : size < ReadyBits / 8;
  if (origin == Origin::Sketch && small && watched_) return gather(data, size, bits);
  absorb(origin, data, size);
  return true;
}

void Pool::absorb(Origin origin, const void* data, size_t size) {
  if (!started_) startInput(FirstChain);
  pushInput(input_, origin, data, size);
  fresh_ = true;
}

// Nobody knows what uncredited bytes are worth, so each time twice as many are waited for. Sooner
// or later that is enough, and they cannot for ever let credited ones out early.
bool Pool::gather(const void* data, size_t size, uint32_t bits) {
  if (!gathered_.started) gathered_.hash.start();
  gathered_.started = true;
  pushInput(gathered_.hash, Origin::Sketch, data, size);
  gathered_.bits += bits;
  if (bits == 0) gathered_.uncreditedBytes += static_cast<uint32_t>(size);
  if (gathered_.bits < ReadyBits) {
    if (gathered_.uncreditedBytes < (ReadyBits / 8) << doublings_) return false;
    if (doublings_ < MaxDoublings) doublings_++;
  }
  Secret<BlockSize> digest;
  gathered_.hash.finish(digest.bytes);
  wipe(&gathered_, sizeof gathered_);
  absorb(Origin::Gathered, digest.bytes, digest.size());
  wipeStack<HashStackWords>();
  return true;
}

// Input often comes again before a whole batch would be used, so the first is short.
void Pool::draw(uint8_t* out, size_t size) {
  watched_ = true;
  take(out, size, 1);
}

void Pool::drawSeed(uint8_t out[Blake2s::HashSize]) { take(out, BlockSize, 2); }

void Pool::take(uint8_t* out, size_t size, size_t firstBlocks) {
  bool hashed = false;
  if (fresh_) {
    reseed();
    generate(firstBlocks);
    hashed = true;
  }
  while (size > 0) {
    if (unread_ == 0) {
      generate(BatchBlocks);
      hashed = true;
    }
    const size_t count = size < unread_ ? size : unread_;
    uint8_t* next = batch_ + sizeof batch_ - unread_;
    memcpy(out, next, count);
    wipe(next, count);
    unread_ -= count;
    out += count;
    size -= count;
  }
  if (hashed) wipeStack<HashStackWords>();
}

void Pool::clear() {
  wipe(this, sizeof *this);
  wipeStack<HashStackWords>();
}

void Pool::startInput(const uint8_t chain[BlockSize]) {
  input_.start();
  input_.update(chain, BlockSize);
  started_ = true;
}

void Pool::reseed() {
  input_.finish(key_);
  Secret<BlockSize> chain;
  derive('C', 0, chain.bytes);
  startInput(chain.bytes);
  wipe(batch_, sizeof batch_);
  fresh_ = false;
}

void Pool::generate(size_t blocks) {
  unread_ = blocks * BlockSize;
  uint8_t* first = batch_ + sizeof batch_ - unread_;
  for (size_t i = 0; i < blocks; i++) derive('O', static_cast<uint8_t>(i), first + i * BlockSize);
  derive('K', 0, key_);
}

// The key is a prefix of the message: BLAKE2s's keyed mode would spend a second compression on it.
void Pool::derive(char label, uint8_t index, uint8_t out[BlockSize]) const {
  const uint8_t suffix[] = {static_cast<uint8_t>(label), index};
  Blake2s hash;
  hash.start();
  hash.update(key_, sizeof key_);
  hash.update(suffix, sizeof suffix);
  hash.finish(out);
}

}  // namespace detail
}  // namespace qentropy
