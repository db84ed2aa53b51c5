#pragma once

#include "Blake2s.h"

namespace qentropy {
namespace detail {

// Where an input came from. It is hashed with the input.
enum class Origin : uint8_t {
  Sketch = 1,
  Board = 2,
  Trng = 3,
  Enrolment = 4,
  StoredSeed = 5,
  SleepSeed = 6,
  LocalSource = 7,
  Handshake = 8,
  Mixed = 9,
  Direct = 10,
  Gathered = 11,
};

// One BLAKE2s input pool, re-keyed at every extraction, that feeds a generator that erases its key.
// extras/docs/design.md gives the construction.
class Pool {
 public:
  static constexpr uint32_t ReadyBits = 256;

  // Checks the hash and the construction against known answers.
  static bool selfTest();

  // Credit stops at 8 bits a byte and at ReadyBits in all. False if the input has to gather first.
  bool add(Origin origin, const void* data, size_t size, uint32_t bits);
  bool full() const { return credit_ >= ReadyBits; }

  // The output depends on all input so far, but for what is still gathering. Whether it is fit to
  // use is for the caller to judge.
  void draw(uint8_t* out, size_t size);
  // As draw(), but after a reseed it makes one block more, for the output that usually follows.
  void drawSeed(uint8_t out[Blake2s::HashSize]);

  void clear();

 private:
  static constexpr size_t BlockSize = Blake2s::HashSize;
  // Four blocks for each new key cost 1.25 compressions a block.
  static constexpr size_t BatchBlocks = 4;

  void absorb(Origin origin, const void* data, size_t size);
  bool gather(const void* data, size_t size, uint32_t bits);
  void take(uint8_t* out, size_t size, size_t firstBlocks);
  void startInput(const uint8_t chain[BlockSize]);
  void reseed();
  void generate(size_t blocks);
  void derive(char label, uint8_t index, uint8_t out[BlockSize]) const;

  Blake2s input_;
  // Small inputs, kept from the generator until they are too much to guess.
  struct Gathered {
    Blake2s hash;
    uint32_t bits = 0;
    uint32_t uncreditedBytes = 0;
    bool started = false;
  } gathered_;
  uint8_t key_[BlockSize] = {};
  uint8_t batch_[BatchBlocks * BlockSize] = {};  // its last `unread_` bytes are future output
  size_t unread_ = 0;
  uint32_t credit_ = 0;
  uint8_t doublings_ = 0;  // of the uncredited bytes that are enough for a reseed
  bool started_ = false;
  bool watched_ = false;  // there has been output, against which a guess could be checked
  bool fresh_ = false;    // there is input that the generator has not seen
};

}  // namespace detail
}  // namespace qentropy
