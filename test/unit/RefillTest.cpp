#include <QEntropy/core/Core.h>
#include <QEntropy/support/Crc32.h>

#include "MemoryServer.h"

using namespace qentropy;
using namespace qentropy::detail;

namespace {

int serversSeed(OS_Seed*, unsigned char* out, unsigned size) {
  memset(out, 7, size);
  return 0;
}

std::string line(const std::string& path) {
  const std::string zeros(43, 'A');
  const std::string fields = "qe1;host=h;local=q.local;port=1;path=" + path + ";id=a;key=" + zeros +
                             ";seed=" + zeros + ";";
  char checksum[16];
  snprintf(checksum, sizeof checksum, "crc=%08x", crc32(fields.data(), fields.size()));
  return fields + checksum;
}

class Refills : public testing::Test {
 protected:
  ~Refills() override { core.end(); }

  void begin(const char* path) { ASSERT_EQ(core.begin(line(path).c_str(), servers), Status::Ok); }
  Status refill() { return core.refiller.refill(32); }
  Statistics statistics() { return core.reservoir.statistics(); }

  // Calls loop() every millisecond until a refill has ended, and gives the time then.
  Millis loop() {
    const auto ended = [this] { return statistics().refills + statistics().failures; };
    for (const uint32_t before = ended(); core.refiller.loop(), ended() == before;) board.pause();
    return board.time;
  }

  FakeBoard board;
  Core core{board, serversSeed};
  MemoryServer server{board};
  Servers servers{server, core.pool, core.settings, core.keyring};
};

}  // namespace

TEST_F(Refills, AMixedOneNeedsNoRequestAndADirectOneDoes) {
  begin("mixed");
  EXPECT_EQ(refill(), Status::Ok);
  EXPECT_EQ(server.requests, 0);
  EXPECT_EQ(statistics().mixedBytes, 32U);
  begin("direct");
  EXPECT_EQ(refill(), Status::Ok);
  EXPECT_EQ(server.requests, 1);
  EXPECT_EQ(statistics().directBytes, 32U);
}

TEST_F(Refills, NothingIsSentBeforeThePoolIsReady) {
  board.flash.writable = false;
  begin("mixed");
  EXPECT_EQ(refill(), Status::StorageFailed);
  EXPECT_EQ(server.connections, 0);
}

TEST_F(Refills, ASilentServerIsAskedWithBackOffUntilTheDeadline) {
  begin("mixed");
  server.lose = [](size_t) { return true; };
  EXPECT_EQ(refill(), Status::NoAnswer);
  EXPECT_EQ(board.time, 8000U);
  EXPECT_EQ(server.sentAt, (std::vector<Millis>{0, 201, 602, 1403, 3004, 6205}));
}

TEST_F(Refills, AnyOneLostDatagramCostsOneTimeout) {
  begin("direct");
  for (const size_t lost : {0, 1}) {
    server.sentAt.clear();
    server.lose = [lost](size_t number) { return number == lost; };
    const Millis start = board.time;
    EXPECT_EQ(refill(), Status::Ok);
    EXPECT_NEAR(board.time - start, 255, 55) << lost;
  }
}

TEST_F(Refills, ALookUpThatNeverEndsIsNamed) {
  begin("mixed");
  server.opening = Status::Pending;
  EXPECT_EQ(refill(), Status::HostNotFound);
}

TEST_F(Refills, ALinkThatGoesDownEndsTheWaitAtOnce) {
  begin("mixed");
  server.lose = [this](size_t number) { return server.linkDown = number == 1, true; };
  EXPECT_EQ(refill(), Status::NoNetwork);
  EXPECT_EQ(board.time, 202U);
}

TEST_F(Refills, ASilentAddressGivesWayToTheLocalNameForAsLongAsThatWorks) {
  begin("mixed");
  server.byName = Status::Ok;
  server.lose = [this](size_t) { return server.opened == "h"; };
  for (int i = 0; i < 2; i++) EXPECT_EQ(refill(), Status::Ok);
  EXPECT_NEAR(board.time, 605, 5);  // only the first waited

  server.lose = [this](size_t) { return server.opened != "h"; };
  EXPECT_EQ(refill(), Status::NoAnswer);
  EXPECT_EQ(refill(), Status::Ok);
}

TEST_F(Refills, ASearchThatFindsNothingCostsASlowServerNoHello) {
  begin("mixed");
  for (const Status result : {Status::Pending, Status::HostNotFound}) {
    server.byName = result;
    server.sentAt.clear();
    server.lose = [](size_t number) { return number < 5; };
    EXPECT_EQ(refill(), Status::Ok);
  }
}

TEST_F(Refills, AKeptConnectionIsUsedUntilItFallsSilent) {
  begin("direct");
  core.keepConnection(true);
  for (int i = 0; i < 2; i++) EXPECT_EQ(refill(), Status::Ok);
  EXPECT_EQ(server.connections, 1);
  server.hangUp();
  EXPECT_EQ(refill(), Status::Ok);
  EXPECT_EQ(server.connections, 2);
  EXPECT_LT(board.time, 1000U);
}

TEST_F(Refills, LoopWaitsOutARefusalAndThenKeepsToTheInterval) {
  begin("direct");
  core.refiller.setPolicy(80000, 0, 32);
  server.code = coap::ServiceUnavailable;
  const Millis refused = loop();
  EXPECT_EQ(statistics().lastError, Status::Unavailable);
  server.code = coap::Content;
  const Millis first = loop();
  EXPECT_NEAR(first - refused, 37500, 7510);
  EXPECT_NEAR(loop() - first, 75000, 5010);
  EXPECT_EQ(statistics().refills, 2U);
}

TEST_F(Refills, TheScheduleOutlivesDeepSleepButNotASecondBegin) {
  begin("mixed");
  ASSERT_EQ(refill(), Status::Ok);
  for (const Millis asleep : {500000, 700000}) {
    FakeBoard woken;
    woken.sleep = board.sleep;
    woken.timeAtBoot = asleep;
    Core next(woken, serversSeed);
    next.begin();
    EXPECT_EQ(next.refiller.due(), asleep > 600000);
    next.begin();
    EXPECT_TRUE(next.refiller.due());
  }
}
