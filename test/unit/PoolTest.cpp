#include <QEntropy/pool/Pool.h>
#include <QEntropy/pool/Range.h>
#include <gtest/gtest.h>

#include "Hex.h"

using namespace qentropy::detail;

namespace {

Bytes hashOf(const Bytes& data, size_t step) {
  Blake2s hash;
  hash.start();
  for (size_t i = 0; i < data.size(); i += step)
    hash.update(&data[i], std::min(step, data.size() - i));
  Bytes out(32);
  hash.finish(out.data());
  return out;
}

Bytes drawFrom(Pool& pool, size_t size) {
  Bytes out(size);
  pool.draw(out.data(), size);
  return out;
}

}  // namespace

TEST(Blake2s, Rfc7693AppendixB) {
  EXPECT_EQ(hashOf({'a', 'b', 'c'}, 3),
            fromHex("508C5E8C327C14E2E1A72BA34EEB452F37458B209ED63A294D999B4C86675982"));
}

// The appendix publishes only a hash over many digests, keyed ones among them. These are its
// unkeyed 32-byte cases, from a hashlib run that reproduced that hash.
TEST(Blake2s, Rfc7693AppendixEInputs) {
  const std::pair<uint32_t, const char*> cases[] = {
      {0, "69217a3079908094e11121d042354a7c1f55b6482ca1a51e1b250dfd1ed0eef9"},
      {3, "77012be5f6fb6b23846795e1e8e22fb598a1ba60ea59a378d9d908d8b6dea646"},
      {64, "ea1387748c70a79548f4e19453cacf84e6eadf88beb5511ad53181271c6f40e5"},
      {65, "f40d1afedd6265437e1cc49a2bae67c3bf936f84956ef2d548e0a323df58aa59"},
      {255, "ad4286d0cb7544fe3b1c1aff31b8a9aa3b6076d9a2c6b4bbdb7975ba7f7408a1"},
      {1024, "c795e9ac66ad49540e9ce43efcc6da142c61c1e6051f0608bb109c14d24e4ebb"},
  };
  for (const auto& known : cases) {
    Bytes input;
    for (uint32_t a = 0xDEAD4BAD * known.first, b = 1; input.size() < known.first;) {
      std::swap(a, b);
      b += a;
      input.push_back(b >> 24);
    }
    for (const size_t step : {1, 63, 2000}) EXPECT_EQ(hashOf(input, step), fromHex(known.second));
  }
}

TEST(Pool, PassesItsSelfTest) { EXPECT_TRUE(Pool::selfTest()); }

TEST(Pool, OriginsAndBoundariesOfInputsCount) {
  Pool whole, split, other;
  whole.add(Origin::Sketch, "ab", 2, 0);
  split.add(Origin::Sketch, "a", 1, 0);
  split.add(Origin::Sketch, "b", 1, 0);
  other.add(Origin::Mixed, "ab", 2, 0);
  const Bytes output = drawFrom(whole, 32);
  EXPECT_NE(output, drawFrom(split, 32));
  EXPECT_NE(output, drawFrom(other, 32));
}

TEST(Pool, CreditCannotOverflowIntoReadiness) {
  Pool pool;
  pool.add(Origin::Sketch, "a", 1, UINT32_MAX);
  pool.add(Origin::Sketch, nullptr, 0, UINT32_MAX);
  EXPECT_FALSE(pool.full());
}

TEST(Pool, UncreditedChatterCannotForEverLetCreditedInputOutEarly) {
  Pool pool;
  drawFrom(pool, 1);
  std::vector<int> gathered = {0};
  while (gathered.size() < 8) {
    gathered.back()++;
    if (pool.add(Origin::Sketch, "tick", 4, 0) || pool.add(Origin::Sketch, "a", 1, 4))
      gathered.push_back(0);
  }
  EXPECT_EQ(gathered, (std::vector<int>{8, 16, 32, 64, 64, 64, 64, 0}));
}

TEST(Range, EveryResultHasEquallyManyWords) {
  for (unsigned bound = 1; bound < 256; bound++) {
    std::vector<int> hits(bound);
    for (unsigned word = 0; word < 256; word++) {
      int draws = 0;
      const auto result = uniformBelow<uint8_t>(bound, [&] { return draws++ == 0 ? word : 0; });
      if (draws == 1) hits.at(result)++;
    }
    EXPECT_GT(hits[0] * bound, 128U) << bound;
    EXPECT_EQ(hits, std::vector<int>(bound, hits[0])) << bound;
  }
}
