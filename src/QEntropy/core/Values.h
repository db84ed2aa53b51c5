#pragma once

#include <atomic>

#include "../support/Integers.h"
#include "Reservoir.h"

namespace qentropy {
namespace detail {

// Unbiased numbers and texts from the reservoir.
class Values {
 public:
  using Handler = void (*)(Status);

  static constexpr size_t UuidSize = 37;

  Values(Board& board, Reservoir& reservoir) : board_(board), reservoir_(reservoir) {}

  void onFailure(Handler handler) { handler_ = handler; }
  // For a call that cannot report a failure, and will try again. With no handler it halts.
  void fail(Status status);

  // These call fail() until they succeed.
  uint32_t number();
  uint64_t between(Integer low, Integer bound);  // in two's complement
  float fraction();

  // These zero the text on failure.
  Status uuid(char* out, size_t capacity);
  Status token(char* out, size_t capacity, const char* alphabet);

 private:
  template <typename Word>
  Word drawOrFail();

  Board& board_;
  Reservoir& reservoir_;
  std::atomic<Handler> handler_{nullptr};
};

}  // namespace detail
}  // namespace qentropy
