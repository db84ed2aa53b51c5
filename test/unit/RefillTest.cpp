#include "Refills.h"

TEST_F(Refills, AMixedOneNeedsNoRequestAndADirectOneWithNoEarlyBytesDoes) {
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
  EXPECT_EQ(server.sentAt, (std::vector<Millis>{0, 201, 602, 1003, 1404, 1805, 2206, 2607, 3008,
                                                3409, 4210, 5011, 5812, 6613, 7414}));
}

TEST_F(Refills, ALongTimeoutDoublesEveryTime) {
  begin("mixed");
  core.setRetransmitTimeout(1000);
  server.lose = [](size_t) { return true; };
  EXPECT_EQ(refill(), Status::NoAnswer);
  EXPECT_EQ(server.sentAt, (std::vector<Millis>{0, 1001, 3002, 7003}));
}

TEST_F(Refills, AServerThatForgetsTheHandshakeIsAskedAfreshInTime) {
  begin("direct");
  server.lose = [this](size_t number) { return number > 0 && server.connections == 1; };
  EXPECT_EQ(refill(), Status::Ok);
  EXPECT_LT(board.time, 4600U);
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
