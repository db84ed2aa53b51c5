// Integers of any type, for random(low, bound).
#pragma once

#include <stdint.h>

namespace qentropy {
namespace detail {

// Holds any value of any integer type of up to 64 bits.
struct Integer {
  template <typename T>
  explicit Integer(T value)
      : bits(static_cast<uint64_t>(value)), negative(value < 1 && value != 0) {}

  bool operator<(const Integer& other) const {
    return negative == other.negative ? bits < other.bits : negative;
  }

  uint64_t bits;  // in two's complement
  bool negative;
};

// The arithmetic type of an integer or a plain enum. For any other type there is none.
template <typename T, typename = char[!__is_class(T)]>
using Promoted = decltype(T() | 0);

template <bool First, typename A, typename B>
struct Choose {
  using Type = A;
};

template <typename A, typename B>
struct Choose<false, A, B> {
  using Type = B;
};

template <typename T>
constexpr bool isSigned() {
  return static_cast<T>(-1) < 1;
}

// Whether every number from a Low up to a Bound fits in a T.
template <typename T, typename Low, typename Bound>
constexpr bool holds() {
  return isSigned<T>() ? sizeof(Low) + !isSigned<Low>() <= sizeof(T) &&
                             sizeof(Bound) + !isSigned<Bound>() <= sizeof(T)
                       : !isSigned<Low>() && sizeof(Low) <= sizeof(T) && sizeof(Bound) <= sizeof(T);
}

// The first of these that holds the range. Narrow arguments give a long, as Arduino's random()
// does.
template <typename Low, typename Bound>
using RangeType =
    typename Choose<holds<long, Low, Bound>(), long,
                    typename Choose<holds<unsigned long, Low, Bound>(), unsigned long,
                                    typename Choose<holds<long long, Low, Bound>(), long long,
                                                    unsigned long long>::Type>::Type>::Type;

// The same for a range that starts at zero.
template <typename Bound>
using BoundType = RangeType<Bound, Bound>;

}  // namespace detail
}  // namespace qentropy
