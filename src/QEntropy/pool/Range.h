#pragma once

namespace qentropy {
namespace detail {

// A uniform number in [0, bound), for bound > 0, from `next()`, which gives uniform words. It masks
// and rejects, since a remainder would favour small numbers. Under two draws on average.
template <typename Word, typename Next>
Word uniformBelow(Word bound, Next next) {
  Word mask = bound - 1;
  for (unsigned shift = 1; shift < 8 * sizeof(Word); shift *= 2) mask |= mask >> shift;
  for (;;) {
    const Word candidate = next() & mask;
    if (candidate < bound) return candidate;
  }
}

}  // namespace detail
}  // namespace qentropy
