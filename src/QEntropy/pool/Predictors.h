#pragma once

#include "Source.h"

namespace qentropy {
namespace detail {

// A test for a source whose bytes depend on earlier ones, as SP 800-90B, 4.4 allows. At each lag
// from 1 to 16, one predictor guesses that a byte is the one before, and another that it has moved
// by the same step again. No guess may be right more often than the claim lets it.
class Predictors {
 public:
  bool pass(const uint8_t packet[Source::PacketSize], uint8_t bitsPerByte);

  // Wipes the bytes that it has kept, since the pool's output rests on them. The counts stay.
  void forget();

 private:
  static constexpr size_t Lags = 16;
  static constexpr size_t HistorySize = 128;

  bool guessesFail(const uint8_t* byte, uint16_t cutoff);
  bool comesAgain(const uint8_t* packet, uint8_t bitsPerByte) const;

  uint8_t bytes_[HistorySize + Source::PacketSize] = {};  // the history, then the packet
  uint16_t repeats_[Lags] = {};
  uint16_t steps_[Lags] = {};
  uint16_t position_ = 0;
  uint8_t known_ = 0;  // how many bytes before the current one
};

}  // namespace detail
}  // namespace qentropy
