#include <QEntropy/pool/SourceMonitor.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

using namespace qentropy;
using namespace qentropy::detail;

namespace {

// `shape(index, noise)` gives each byte.
struct Chip final : Source {
  bool read(uint8_t packet[PacketSize]) override {
    for (size_t i = 0; i < PacketSize; i++) packet[i] = shape(index++, generator() % 255 + 1);
    return true;
  }

  std::function<uint8_t(size_t, uint8_t)> shape = [](size_t, uint8_t noise) { return noise; };
  std::mt19937 generator{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat
  size_t index = 0;
};

Status readPackets(SourceMonitor& monitor, int count) {
  uint8_t packet[Source::PacketSize];
  Status status;
  while (status.ok() && count-- > 0) status = monitor.read(packet);
  return status;
}

Status verdictOn(const std::function<uint8_t(size_t, uint8_t)>& shape, uint8_t bits = 7,
                 int packets = 1000) {
  Chip chip;
  chip.shape = shape;
  SourceMonitor monitor(chip, bits);
  return readPackets(monitor, packets);
}

}  // namespace

TEST(SourceMonitor, GivesNothingOfTheFirst1024Bytes) {
  Chip chip;
  SourceMonitor monitor(chip, 8);
  EXPECT_TRUE(readPackets(monitor, 1).ok());
  EXPECT_EQ(chip.index, 1024U + 16);
  EXPECT_TRUE(readPackets(monitor, 20000).ok());
}

TEST(SourceMonitor, TheRepetitionCutoffAtSevenBitsIsSeven) {
  for (const size_t run : {6, 7}) {
    const Status status =
        verdictOn([run](size_t i, uint8_t noise) { return i - 2012 < run ? 0 : noise; });
    EXPECT_EQ(status.ok(), run < 7);
  }
}

TEST(SourceMonitor, TheProportionCutoffAtSevenBitsIs26) {
  for (const size_t count : {25, 26}) {
    const auto shape = [count](size_t i, uint8_t noise) {
      return i % 512 % 19 == 0 && i % 512 / 19 < count ? 0 : noise;
    };
    EXPECT_EQ(verdictOn(shape).ok(), count < 26);
    EXPECT_TRUE(verdictOn(shape, 6).ok());
  }
}

TEST(SourceMonitor, ASourceThatLoopsFails) {
  for (const size_t period : {16, 255, 256, 1600}) {
    const auto shape = [period](size_t i, uint8_t) { return i % period * 167 + i % period / 256; };
    EXPECT_EQ(verdictOn(shape, 1), Status::SourceUnhealthy) << period;
  }
}

TEST(SourceMonitor, ASourceThatGivesEachPieceTwiceNeverGetsThroughItsStartUp) {
  for (const size_t width : {1, 2, 3, 4, 7, 8, 16, 17, 24, 33, 64, 100, 128}) {
    std::vector<uint8_t> bytes;
    const auto twice = [&](size_t i, uint8_t noise) {
      bytes.push_back(i / width % 2 == 0 ? noise : bytes[i - width]);
      return bytes.back();
    };
    EXPECT_EQ(verdictOn(twice, 7, 1), Status::SourceUnhealthy) << width;
  }
}

TEST(SourceMonitor, NorDoesOneThatWalks) {
  for (const size_t lanes : {1, 2, 3, 4, 16}) {
    for (const unsigned steps : {2, 4, 16}) {
      std::vector<uint8_t> last(lanes), other(lanes);
      const auto walk = [&](size_t i, uint8_t noise) {
        return last[i % lanes] += 41 + noise % steps;
      };
      const auto flip = [&](size_t i, uint8_t noise) {
        return other[i % lanes] ^= 0xA0 + noise % steps;
      };
      EXPECT_EQ(verdictOn(walk, 7, 1), Status::SourceUnhealthy) << lanes << " " << steps;
      if (lanes <= 8) EXPECT_EQ(verdictOn(flip, 7, 1), Status::SourceUnhealthy) << lanes;
    }
  }
}

TEST(SourceMonitor, DependenceIsJudgedAgainstTheClaim) {
  uint8_t last = 0;
  const auto walk = [&last](size_t, uint8_t noise) { return last += noise % 32; };
  EXPECT_EQ(verdictOn(walk, 7), Status::SourceUnhealthy);
  EXPECT_TRUE(verdictOn(walk, 4).ok());
}

TEST(SourceMonitor, AFaultThatBeginsLaterIsFoundInShortRunsOfReads) {
  Chip chip;
  uint8_t last = 0;
  chip.shape = [&last](size_t i, uint8_t noise) { return last = i > 5000 && i % 2 ? last : noise; };
  SourceMonitor monitor(chip, 7);
  while (readPackets(monitor, 2).ok() && chip.index < 6000) monitor.rest();
  EXPECT_NEAR(chip.index, 5075, 75);
}

TEST(SourceMonitor, KeepsNoneOfTheBytesOnceItRests) {
  Chip chip;
  SourceMonitor monitor(chip, 7);
  uint8_t packet[Source::PacketSize];
  ASSERT_TRUE(monitor.read(packet).ok());
  EXPECT_NE(memmem(&monitor, sizeof monitor, packet, 4), nullptr);
  monitor.rest();
  EXPECT_EQ(memmem(&monitor, sizeof monitor, packet, 4), nullptr);
}

TEST(SourceMonitor, StartsUpAgainAfterAFailure) {
  Chip chip;
  chip.shape = [](size_t i, uint8_t noise) { return i / 16 == 70 ? 0 : noise; };
  SourceMonitor monitor(chip, 7);
  EXPECT_EQ(readPackets(monitor, 100), Status::SourceUnhealthy);
  chip.index = 10000;
  EXPECT_TRUE(readPackets(monitor, 1).ok());
  EXPECT_EQ(chip.index, 10000U + 1024 + 16);
}
