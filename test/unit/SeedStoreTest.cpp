#include <QEntropy/pool/SeedStore.h>
#include <gtest/gtest.h>

#include <set>

#include "Hex.h"

using namespace qentropy;
using namespace qentropy::detail;

namespace {

const uint8_t FirstSecret[SeedSize] = {1, 2, 3};
constexpr int WritesOfABoot = 2 * Storage::RecordSize;

// Like an EEPROM, it writes byte by byte, and the power can fail after any of them.
struct Flash final : Storage {
  Result read(uint8_t slot, uint8_t record[RecordSize]) override {
    if (unreadable) return Failed;
    if (slots[slot].empty()) return Empty;
    std::copy(slots[slot].begin(), slots[slot].end(), record);
    return Found;
  }

  bool write(uint8_t slot, const uint8_t record[RecordSize]) override {
    writes++;
    for (size_t i = 0; i < RecordSize && !forgetful; i++) {
      if (bytesLeft == 0) return false;
      bytesLeft--;
      slots[slot].resize(RecordSize);
      slots[slot][i] = record[i];
    }
    return true;
  }

  Bytes slots[2];
  int bytesLeft = -1;
  int writes = 0;
  bool unreadable = false;
  bool forgetful = false;
};

// A board with no noise at all: its output depends on the flash and the sleep memory alone.
struct Boot {
  explicit Boot(Flash& flash, SleepMemory memory = SleepMemory()) : sleep(memory) {
    status = seeds.restore(pool, &flash, sleep, FirstSecret, 0);
  }

  Bytes output() {
    Bytes out(16);
    pool.draw(out.data(), out.size());
    return out;
  }

  void save(Millis now) {
    uint8_t record[Storage::RecordSize];
    if (seeds.renew(pool, now, SeedStore::Occasion::Refill, record)) seeds.store(record, now);
  }

  Pool pool;
  SeedStore seeds;
  SleepMemory sleep;
  Status status;
};

// Boots with each budget of bytes in turn, and ends with two boots that have power throughout.
void expectNoRepeat(std::initializer_list<int> budgets) {
  Flash flash;
  std::set<Bytes> outputs;
  std::vector<int> all(budgets);
  all.insert(all.end(), {-1, -1});
  for (const int budget : all) {
    flash.bytesLeft = budget;
    Boot boot(flash);
    ASSERT_EQ(boot.status.ok(), budget < 0 || budget >= WritesOfABoot);
    if (boot.status.ok()) {
      ASSERT_TRUE(outputs.insert(boot.output()).second);
    }
  }
}

}  // namespace

TEST(SeedStore, PowerLostAtAnyBytesOfTwoBootsInARow) {
  for (int first = 0; first <= WritesOfABoot; first++) {
    for (int second = 0; second <= WritesOfABoot; second++) {
      SCOPED_TRACE(testing::Message() << first << ", " << second);
      expectNoRepeat({first, second});
      expectNoRepeat({-1, first, second});
    }
  }
}

TEST(SeedStore, PowerLostAtAnyByteOfASaveAfterARefill) {
  for (int budget = 0; budget <= WritesOfABoot; budget++) {
    Flash flash;
    Boot first(flash);
    std::set<Bytes> outputs = {first.output()};
    flash.bytesLeft = budget;
    first.save(1);
    outputs.insert(first.output());
    flash.bytesLeft = -1;
    Boot second(flash);
    ASSERT_TRUE(second.status.ok());
    ASSERT_TRUE(outputs.insert(second.output()).second);
  }
}

TEST(SeedStore, OneRottenSlotNeitherStopsNorRepeats) {
  for (const int slot : {0, 1}) {
    Flash flash;
    const Bytes first = Boot(flash).output();
    flash.slots[slot][10] ^= 1;
    Boot second(flash);
    EXPECT_TRUE(second.status.ok());
    EXPECT_NE(second.output(), first);
  }
}

TEST(SeedStore, TheFirstSecretNeverStandsInForALostSeed) {
  Flash flash;
  ASSERT_TRUE(Boot(flash).status.ok());
  flash.unreadable = true;
  EXPECT_EQ(Boot(flash).status, Status::StorageFailed);
  flash.unreadable = false;
  for (Bytes& slot : flash.slots) slot[10] ^= 1;
  EXPECT_FALSE(Boot(flash).status.ok());
}

TEST(SeedStore, AWriteThatOnlyClaimsToWorkEarnsNothing) {
  Flash flash;
  ASSERT_TRUE(Boot(flash).status.ok());
  flash.forgetful = true;
  EXPECT_FALSE(Boot(flash).status.ok());
}

TEST(SeedStore, ADayOfRefillsCostsASaveAnHour) {
  Flash flash;
  Boot boot(flash);
  flash.writes = 0;
  for (Millis second = 0; second < 86400; second += 10) boot.save(1000 * second);
  EXPECT_EQ(flash.writes, 2 * 24);
}

TEST(SeedStore, WakesCostASaveInSixty) {
  Flash flash;
  SleepMemory memory = Boot(flash).sleep;
  flash.writes = 0;
  std::set<Bytes> outputs;
  for (int wake = 0; wake < 600; wake++) {
    Boot boot(flash, memory);
    ASSERT_TRUE(outputs.insert(boot.output()).second);
    boot.save(0);
    memory = boot.sleep;
  }
  EXPECT_EQ(flash.writes, 2 * 10);
}
