#pragma once

namespace qentropy {
namespace detail {

// A uniform number in [0, bound), from `next()`, which gives uniform words. A bound of zero stands
// for all words. It masks and rejects, since a remainder would favour small numbers. Under two
// draws on average.
template <typename Word, typename Next>
Word uniformBelow(Word bound, Next next) {
  const Word largest = bound - 1;
  Word mask = largest;
  for (unsigned shift = 1; shift < 8 * sizeof(Word); shift *= 2) mask |= mask >> shift;
  for (;;) {
    const Word candidate = next() & mask;
    if (candidate <= largest) return candidate;
  }
}

}  // namespace detail
}  // namespace qentropy
