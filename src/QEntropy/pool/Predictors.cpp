#include "Predictors.h"

#include "../support/Wipe.h"

namespace qentropy {
namespace detail {
namespace {

constexpr uint16_t Window = 1024;

// For 1 to 8 bits a byte. Each of the 32 predictors has alpha = 2^-45 in a window.
const uint16_t Cutoff[] = {633, 365, 215, 131, 83, 55, 38, 27};

// A piece with this much entropy does not come again by chance: 2^-41 over the history.
constexpr size_t PieceBits = 48;

}  // namespace

bool Predictors::pass(const uint8_t packet[Source::PacketSize], uint8_t bitsPerByte) {
  memmove(bytes_, bytes_ + Source::PacketSize, HistorySize);
  uint8_t* const copy = bytes_ + HistorySize;
  memcpy(copy, packet, Source::PacketSize);
  if (comesAgain(copy, bitsPerByte)) return false;
  for (size_t i = 0; i < Source::PacketSize; i++) {
    if (!guessesFail(copy + i, Cutoff[bitsPerByte - 1])) return false;
    if (known_ < HistorySize) known_++;
  }
  return true;
}

bool Predictors::guessesFail(const uint8_t* byte, uint16_t cutoff) {
  if (position_ == 0) {
    memset(repeats_, 0, sizeof repeats_);
    memset(steps_, 0, sizeof steps_);
  }
  position_ = (position_ + 1) % Window;
  for (size_t lag = 1; lag <= Lags && lag <= known_; lag++) {
    const uint8_t last = *(byte - lag);
    const uint8_t stepped = 2 * last - *(byte - 2 * lag);
    if (*byte == last && ++repeats_[lag - 1] >= cutoff) return false;
    if (2 * lag <= known_ && *byte == stepped && ++steps_[lag - 1] >= cutoff) return false;
  }
  return true;
}

// Finds repeats that are too far apart for the predictors. Below 3 bits a byte, a packet is too
// short to tell them from chance.
bool Predictors::comesAgain(const uint8_t* packet, uint8_t bitsPerByte) const {
  const size_t size = (PieceBits + bitsPerByte - 1) / bitsPerByte;
  for (size_t lag = 1; size <= Source::PacketSize && lag <= known_; lag++) {
    if (memcmp(packet, packet - lag, size) == 0) return true;
  }
  return false;
}

void Predictors::forget() {
  wipe(bytes_, sizeof bytes_);
  known_ = 0;
}

}  // namespace detail
}  // namespace qentropy
