#include <QEntropy/core/Reservoir.h>

#include <set>

#include "FakeBoard.h"

using namespace qentropy;
using namespace qentropy::detail;
using Event = Readiness::Event;
using State = Readiness::State;

namespace {

const uint8_t Secret32[SeedSize] = {1, 2, 3};

Readiness after(std::initializer_list<Event> events) {
  Readiness readiness;
  for (const Event event : events) readiness.handle(event);
  return readiness;
}

class OnABoard : public testing::Test {
 protected:
  Status draw() { return reservoir.draw(out.data(), out.size()); }

  FakeBoard board;
  Reservoir reservoir{board};
  Bytes out = Bytes(16, 0xAA);
};

}  // namespace

TEST(Readiness, NothingCountsBeforeTheSelfTestHasPassed) {
  for (const Event gain : {Event::SeedReplaced, Event::CreditFull, Event::ChipCredited}) {
    EXPECT_EQ(after({gain}).status(), Status::NotStarted);
    EXPECT_EQ(after({Event::SelfTestFailed, gain}).status(), Status::SelfTestFailed);
    EXPECT_EQ(after({Event::SelfTestPassed, gain, Event::Stop}).status(), Status::NotStarted);
  }
}

TEST(Readiness, OnlyAGainMakesItReadyAndNoSetbackUndoesThat) {
  const std::pair<Event, Status> setbacks[] = {
      {Event::NoSeed, Status::NotReady},
      {Event::StorageNotStarted, Status::StorageNotStarted},
      {Event::StorageFailed, Status::StorageFailed}};
  for (const auto& setback : setbacks) {
    EXPECT_EQ(after({Event::SelfTestPassed, setback.first}).status(), setback.second);
    for (const Event gain : {Event::SeedReplaced, Event::CreditFull, Event::ChipCredited}) {
      EXPECT_TRUE(after({Event::SelfTestPassed, setback.first, gain, setback.first}).ready());
    }
  }
}

TEST(Readiness, ALesserGainDoesNotHideAGreaterOne) {
  const Readiness readiness =
      after({Event::SelfTestPassed, Event::ChipCredited, Event::CreditFull, Event::SeedReplaced});
  EXPECT_EQ(readiness.state(), State::ChipFed);
  EXPECT_FALSE(readiness.wantsChipNoise());
  EXPECT_TRUE(after({Event::SelfTestPassed, Event::CreditFull}).wantsChipNoise());
}

TEST_F(OnABoard, QuestionsChangeNothingAndCatchingUpDoes) {
  reservoir.start(nullptr);
  board.radio = true;
  const size_t chipBytes = board.chipBytes;
  EXPECT_EQ(reservoir.readiness(), Status::NotReady);
  EXPECT_EQ(reservoir.outputAllowed(), Status::NotReady);
  EXPECT_EQ(board.chipBytes, chipBytes);
  EXPECT_EQ(board.flash.writes, 0);
  reservoir.catchUp();
  EXPECT_EQ(reservoir.outputAllowed(), Status::Ok);
  EXPECT_EQ(board.flash.writes, 2);
}

TEST_F(OnABoard, NoOutputUntilTheSeedIsReplaced) {
  board.flash.writable = false;
  reservoir.start(Secret32);
  EXPECT_EQ(draw(), Status::StorageFailed);
  EXPECT_EQ(out, Bytes(16));
  board.flash.writable = true;
  reservoir.start(Secret32);
  EXPECT_EQ(draw(), Status::Ok);
  EXPECT_NE(out, Bytes(16));
}

TEST_F(OnABoard, AnEarlyStartWaitsForTheStorage) {
  board.flash.started = false;
  reservoir.start(Secret32);
  EXPECT_EQ(draw(), Status::StorageNotStarted);
  board.flash.started = true;
  EXPECT_EQ(reservoir.drawForSystem(out.data(), out.size()), Status::Ok);
  EXPECT_EQ(board.flash.writes, 2);
}

TEST_F(OnABoard, CreditThatCameBeforeTheStorageIsSavedAfterAll) {
  board.flash.started = false;
  reservoir.start(nullptr);
  reservoir.add(Origin::Sketch, Secret32, sizeof Secret32, 256);
  EXPECT_EQ(draw(), Status::Ok);
  board.flash.started = true;
  EXPECT_EQ(draw(), Status::Ok);
  EXPECT_EQ(board.flash.writes, 2);
}

TEST_F(OnABoard, ARadioThatStopsDuringTheReadEarnsNothing) {
  board.radio = true;
  board.chip = [this](size_t) { return board.radio = false, board.dice(); };
  reservoir.start(nullptr);
  EXPECT_EQ(draw(), Status::NotReady);
}

TEST_F(OnABoard, AChipThatSticksCountsOrCyclesEarnsNothing) {
  const std::function<uint8_t(size_t)> faults[] = {
      [](size_t) { return 0; },
      [](size_t i) { return 0x3CA5690F >> i % 4 * 8; },
      [](size_t i) { return i; },
      [](size_t i) { return static_cast<uint32_t>(i / 4 * 0x9E3779B9) >> i % 4 * 8; },
      [](size_t i) { return i % 32 * (i % 32) * 37 + i % 32; },
  };
  board.radio = true;
  for (const auto& fault : faults) {
    board.chip = fault;
    reservoir.start(nullptr);
    EXPECT_EQ(draw(), Status::NotReady);
    EXPECT_EQ(reservoir.drawForSystem(out.data(), out.size()), Status::NotReady);
  }
  board.chip = [this](size_t) { return board.dice(); };
  EXPECT_EQ(draw(), Status::Ok);
}

TEST_F(OnABoard, ASoundChipIsNotTakenForStuck) {
  TrngSample sample;
  for (int i = 0; i < 20000; i++) {
    board.trng(sample.bytes, sample.size());
    ASSERT_TRUE(sample.lively());
  }
}

TEST_F(OnABoard, ARefillWritesTheFlashWithoutThePoolsLock) {
  reservoir.start(Secret32);
  reservoir.add(Origin::Mixed, Secret32, sizeof Secret32, 0);
  board.flash.onWrite = [this] { EXPECT_EQ(board.mutexes[Board::Output].depth, 0); };
  reservoir.recordRefill(Status::Ok, Remote::Outcome());
  EXPECT_EQ(board.flash.writes, 4);
}

TEST_F(OnABoard, OutputDoesNotWaitForARefillOrItsWrite) {
  reservoir.start(Secret32);
  board.radio = true;  // so that the draw has credit of its own to save
  board.mutexes[Board::Network].heldElsewhere = board.mutexes[Board::Seeds].heldElsewhere = true;
  EXPECT_EQ(draw(), Status::Ok);
  EXPECT_EQ(board.flash.writes, 2);
  board.mutexes[Board::Seeds].heldElsewhere = false;
  EXPECT_EQ(draw(), Status::Ok);
  EXPECT_EQ(board.flash.writes, 4);
}

TEST_F(OnABoard, TheSystemsDrawNeverAsksTheDriver) {
  board.radio = true;
  EXPECT_EQ(reservoir.drawForSystem(out.data(), out.size()), Status::Ok);
  reservoir.start(Secret32);
  board.driverCalls = 0;
  EXPECT_EQ(reservoir.drawForSystem(out.data(), out.size()), Status::Ok);
  EXPECT_EQ(board.driverCalls, 0);
}

TEST_F(OnABoard, DirectBytesAgeAndHandshakesDoNotNeedThem) {
  reservoir.start(Secret32);
  reservoir.requireDirect(1000);
  reservoir.add(Origin::Mixed, Secret32, 32, 0);
  EXPECT_EQ(draw(), Status::DirectEntropyStale);
  reservoir.add(Origin::Direct, Secret32, 32, 0);
  board.time = 1000;
  EXPECT_EQ(draw(), Status::Ok);
  board.time = 1001;
  EXPECT_EQ(draw(), Status::DirectEntropyStale);
  EXPECT_EQ(reservoir.drawForHandshake(out.data(), out.size()), Status::Ok);
}

TEST_F(OnABoard, GatheredCreditReachesTheSeedForDeepSleep) {
  board.radio = true;
  reservoir.start(nullptr);
  std::set<Bytes> seeds;
  for (uint8_t i = 0; i < 64; i++) {
    ASSERT_EQ(draw(), Status::Ok);
    reservoir.add(Origin::Sketch, &i, 1, 8);
    reservoir.catchUp();
    seeds.emplace(board.sleep.seeds.record, board.sleep.seeds.record + Storage::RecordSize);
  }
  EXPECT_EQ(seeds.size(), 3U);
}
