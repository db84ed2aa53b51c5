#include "Pool.h"

#include "../support/Cursor.h"
#include "../support/Wipe.h"

namespace qentropy {
namespace detail {
namespace {

const uint8_t FirstChain[Blake2s::HashSize] = "QEntropy pool, version 1";

constexpr size_t HashStackWords = 160;

}  // namespace

void Pool::add(Origin origin, const void* data, size_t size, uint32_t bits) {
  if (!started_) startInput(FirstChain);
  uint8_t header[5];
  Writer writer(header, sizeof header);
  writer.pushNumber(static_cast<uint8_t>(origin), 1);
  writer.pushNumber(static_cast<uint32_t>(size), 4);
  input_.update(header, sizeof header);
  if (size > 0) input_.update(data, size);
  fresh_ = true;

  if (bits > ReadyBits) bits = ReadyBits;
  if (size < ReadyBits / 8 && bits > 8 * size) bits = static_cast<uint32_t>(8 * size);
  credit_ += bits;
  if (credit_ > ReadyBits) credit_ = ReadyBits;
}

// Input often comes again before a whole batch would be used, so the first is short.
void Pool::draw(uint8_t* out, size_t size) { take(out, size, 1); }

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
