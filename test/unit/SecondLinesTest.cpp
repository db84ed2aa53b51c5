// Checks that another one covers in most cases, each with a case that only it can find.
#include <QEntropy/core/HandshakePool.h>
#include <QEntropy/pool/SourceMonitor.h>

#include <random>

#include "FakeBoard.h"

using namespace qentropy;
using namespace qentropy::detail;

namespace {

// Noise in which every `every`th byte repeats the one `lag` before it.
struct Echo final : Source {
  Echo(size_t lag, size_t every) : lag(lag), every(every) {}

  bool read(uint8_t packet[PacketSize]) override {
    for (size_t i = 0; i < PacketSize; i++) {
      const size_t index = given.size();
      packet[i] = index >= lag && index % every == 0 ? given[index - lag] : generator() % 256;
      given.push_back(packet[i]);
    }
    return true;
  }

  bool passes() {
    SourceMonitor monitor(*this, 7);
    uint8_t packet[PacketSize];
    while (given.size() < 8192) {
      if (!monitor.read(packet).ok()) return false;
    }
    return true;
  }

  size_t lag, every;
  Bytes given;
  std::mt19937 generator{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat
};

}  // namespace

TEST(SecondLines, ALoopOfSoundNoiseFailsThoughItIsLongerThanThePredictorsRemember) {
  EXPECT_FALSE(Echo(1600, 1).passes());
  EXPECT_TRUE(Echo(8192, 1).passes());
}

TEST(SecondLines, SingleBytesThatEchoFailOnceTheyExceedTheClaim) {
  EXPECT_FALSE(Echo(3, 16).passes());
  EXPECT_TRUE(Echo(3, 400).passes());
}

TEST(SecondLines, AHandshakeGetsNoSeedAndNoSecretFromAPoolThatIsNotReady) {
  FakeBoard board;
  Reservoir reservoir(board);
  HandshakePool pool(board, reservoir, nullptr);
  ASSERT_TRUE(reservoir.start(nullptr).ok());
  Bytes secret(32, 0xAA);
  EXPECT_EQ(pool.beginHandshakeSeed(), Status::NotReady);
  EXPECT_EQ(pool.drawSecret(secret.data(), secret.size()), Status::NotReady);
  EXPECT_EQ(secret, Bytes(32, 0));
}
