// random() for each pair of integer types, and the helpers built on it.
#include <type_traits>

#include "Commands.h"

namespace {

template <typename T, typename Expected>
constexpr bool is(Expected) {
  return std::is_same<T, Expected>::value;
}

enum Suit { Clubs, Spades };

// Sketches print these with %ld, and may pass whatever converts to a long.
static_assert(is<decltype(QEntropy.random(1, 7))>(0L), "");
static_assert(is<decltype(QEntropy.random(uint8_t{6}))>(0L), "");
static_assert(is<decltype(QEntropy.random(uint16_t{1}, 'z'))>(0L), "");
static_assert(is<decltype(QEntropy.random(Clubs, Spades))>(0L), "");
// NOLINTNEXTLINE(bugprone-narrowing-conversions): 1.0.0 took this
static_assert(is<decltype(QEntropy.random(0.5, 7))>(0L), "");
static_assert(is<decltype(QEntropy.random(1UL << 31))>(0UL), "");

template <typename T>
T pull(Call& call) {
  return static_cast<T>(std::stoull(call.next()));  // it takes a minus sign too
}

template <typename T>
void put(Call& call, T value) {
  call.put("number", std::to_string(value));
}

// The next two arguments are the name of a type, and a value of it.
template <typename Next>
void withType(Call& call, Next next) {
  const std::string name = call.next();
  if (name == "i8") return next(call, pull<int8_t>(call));
  if (name == "u16") return next(call, pull<uint16_t>(call));
  if (name == "i32") return next(call, pull<int32_t>(call));
  if (name == "u32") return next(call, pull<uint32_t>(call));
  if (name == "i64") return next(call, pull<int64_t>(call));
  next(call, pull<uint64_t>(call));
}

struct Below {
  template <typename Bound>
  void operator()(Call& call, Bound bound) const {
    put(call, QEntropy.random(bound));
  }
};

template <typename Low>
struct From {
  template <typename Bound>
  void operator()(Call& call, Bound bound) const {
    put(call, QEntropy.random(low, bound));
  }

  Low low;
};

struct Between {
  template <typename Low>
  void operator()(Call& call, Low low) const {
    withType(call, From<Low>{low});
  }
};

void asWritten(Call& call) {
  call.put("max", static_cast<long long>(QEntropy.random(UINT32_MAX)));
  call.put("hex", QEntropy.random(0, 0xFFFFFFFF));
  call.put("shifted", static_cast<long long>(QEntropy.random(1UL << 31)));
}

void text(Call& call, bool uuid) {
  std::string out(call.number(), '?');
  const std::string alphabet = uuid ? "" : call.text();
  if (uuid) {
    call.put(QEntropy.randomUuid(&out[0], out.size()));
  } else if (alphabet.empty()) {
    call.put(QEntropy.randomToken(&out[0], out.size()));
  } else {
    call.put(QEntropy.randomToken(&out[0], out.size(), alphabet.c_str()));
  }
  call.put("text", out.substr(0, out.find('\0')));
}

const Command All[] = {
    {"typed_below", [](Call& c) { withType(c, Below()); }},
    {"typed_between", [](Call& c) { withType(c, Between()); }},
    {"long_bits", [](Call& c) { c.put("bits", 8 * sizeof(long)); }},
    {"as_written", asWritten},
    {"float", [](Call& c) { c.put("scaled", std::to_string(QEntropy.randomFloat() * (1 << 24))); }},
    {"uuid", [](Call& c) { text(c, true); }},
    {"token", [](Call& c) { text(c, false); }},
};

}  // namespace
