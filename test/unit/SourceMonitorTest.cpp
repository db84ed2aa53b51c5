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

Status verdictOn(const std::function<uint8_t(size_t, uint8_t)>& shape, uint8_t bits = 7) {
  Chip chip;
  chip.shape = shape;
  SourceMonitor monitor(chip, bits);
  return readPackets(monitor, 1000);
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
      return i % 8 == 0 && i % 512 / 8 < count ? 0 : noise;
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

TEST(SourceMonitor, StartsUpAgainAfterAFailure) {
  Chip chip;
  chip.shape = [](size_t i, uint8_t noise) { return i / 16 == 70 ? 0 : noise; };
  SourceMonitor monitor(chip, 7);
  EXPECT_EQ(readPackets(monitor, 100), Status::SourceUnhealthy);
  chip.index = 10000;
  EXPECT_TRUE(readPackets(monitor, 1).ok());
  EXPECT_EQ(chip.index, 10000U + 1024 + 16);
}
