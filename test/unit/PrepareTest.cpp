#include "Refills.h"

namespace {

class Prepared : public Refills {
 protected:
  Status prepare(size_t size = 32) { return core.refiller.prepare(size); }

  // Making a hello stirs the pool, which nothing else here does.
  bool makesAKey(const std::function<Status()>& call) {
    const size_t before = board.chipBytes;
    EXPECT_EQ(call(), Status::Ok);
    return board.chipBytes - before >= sizeof(TrngSample);
  }

  bool refillMakesAKey() {
    return makesAKey([this] { return refill(); });
  }
};

}  // namespace

TEST_F(Prepared, ItNeedsNoNetworkAndServesOneRefill) {
  begin("mixed");
  server.linkDown = true;
  EXPECT_TRUE(makesAKey([this] { return prepare(); }));
  EXPECT_FALSE(makesAKey([this] { return prepare(); }));
  EXPECT_EQ(server.connections, 0);
  EXPECT_TRUE(server.sentAt.empty());
  server.linkDown = false;
  EXPECT_FALSE(refillMakesAKey());
  EXPECT_EQ(server.sentAt.front(), 0U);
  EXPECT_TRUE(refillMakesAKey());
}

TEST_F(Prepared, NoKeyIsMadeBeforeThePoolIsReady) {
  EXPECT_EQ(prepare(), Status::NotStarted);
  board.flash.writable = false;
  begin("mixed");
  EXPECT_EQ(prepare(), Status::StorageFailed);
  board.radio = true;
  EXPECT_TRUE(refillMakesAKey());
}

TEST_F(Prepared, ItChecksItsArgumentsAndNeedsAServer) {
  core.begin();
  EXPECT_EQ(prepare(), Status::NoServer);
  EXPECT_EQ(prepare(0), Status::BadSize);
  EXPECT_EQ(prepare(1025), Status::BadSize);
}

TEST_F(Prepared, AKeyThatWasSentIsNotUsedAgainThoughItsRefillFailed) {
  begin("mixed");
  ASSERT_EQ(prepare(), Status::Ok);
  server.lose = [](size_t) { return true; };
  EXPECT_EQ(refill(), Status::NoAnswer);
  server.lose = [](size_t) { return false; };
  EXPECT_TRUE(refillMakesAKey());
}

TEST_F(Prepared, AKeyIsGivenUpWhenItIsOldOrNoLongerFits) {
  const std::function<void()> events[] = {
      [this] { board.time += 30000; }, [this] { core.refiller.disconnect(); },
      [this] { core.setMtu(1300); },   [this] { core.requireDirect(1000); },
      [this] { prepare(16); },         [this] { begin("direct"); },
  };
  begin("direct");
  for (const auto& event : events) {
    ASSERT_EQ(prepare(), Status::Ok);
    event();
    EXPECT_TRUE(refillMakesAKey()) << &event - events;
  }
}

TEST_F(Prepared, ItLeavesAKeptConnectionAndARefillInProgressAlone) {
  begin("direct");
  core.keepConnection(true);
  core.refiller.loop();
  EXPECT_FALSE(makesAKey([this] { return prepare(); }));
  loop();
  EXPECT_FALSE(makesAKey([this] { return prepare(); }));
  board.time += 30000;
  EXPECT_EQ(refill(), Status::Ok);
  EXPECT_EQ(server.connections, 1);
}
