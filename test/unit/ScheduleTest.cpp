#include <QEntropy/client/Schedule.h>
#include <gtest/gtest.h>

using namespace qentropy::detail;

namespace {

// How long after `now` a refill is due, by bisection.
Millis wait(const Schedule& schedule, Millis now) {
  Millis low = 0;
  Millis high = UINT32_MAX;
  while (low < high) {
    const Millis middle = (low + high) / 2;
    if (schedule.due(now + middle, 0)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace

TEST(Schedule, TheIntervalIsJitteredDownByAnEighthAtMost) {
  Schedule::Progress progress = {};
  Schedule schedule(progress);
  EXPECT_EQ(wait(schedule, 0), 0U);
  schedule.setPolicy(8000, 0);
  for (const uint32_t noise : {0U, 1000U, 12345U}) {
    schedule.succeeded(UINT32_MAX - 5, 0, noise);
    EXPECT_EQ(wait(schedule, UINT32_MAX - 5), 8000 - noise % 1001);
  }
}

TEST(Schedule, BackOffDoublesToFiveMinutesAndASuccessResetsIt) {
  Schedule::Progress progress = {};
  Schedule schedule(progress);
  for (const Millis seconds : {1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300}) {
    schedule.failed(0, 0, 0);
    EXPECT_EQ(wait(schedule, 0), 1000 * seconds);
  }
  schedule.succeeded(0, 0, 0);
  schedule.failed(0, 0, 499);
  EXPECT_EQ(wait(schedule, 0), 1499U);
}

TEST(Schedule, MaxAgeHoldsBackEveryTriggerForUpToADay) {
  Schedule::Progress progress = {};
  Schedule schedule(progress);
  schedule.failed(0, 90, 0);
  EXPECT_EQ(wait(schedule, 0), 90000U);
  EXPECT_FALSE(schedule.due(89999, 1 << 30));
  schedule.failed(0, UINT32_MAX, 0);
  EXPECT_EQ(wait(schedule, 0), 86400000U);
}

TEST(Schedule, TheStrictPolicyRefillsAtHalfTime) {
  Schedule::Progress progress = {};
  Schedule schedule(progress);
  schedule.setFreshness(10000);
  schedule.succeeded(0, 0, 0);
  EXPECT_EQ(wait(schedule, 0), 5000U);
}

TEST(Deadline, ALongGapBetweenPollsCountsForHalfASecondInTheBackground) {
  Deadline deadline;
  deadline.start(1000, Pace::Blocking, 0);
  EXPECT_TRUE(deadline.passed(1000));
  deadline.start(1000, Pace::Background, 0);
  EXPECT_FALSE(deadline.passed(60000));
  EXPECT_FALSE(deadline.passed(60499));
  EXPECT_TRUE(deadline.passed(60500));
}
