#pragma once

#include <QEntropy/core/Board.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>
#include <stdexcept>

#include "Hex.h"

// A board with one task, whose clock moves only in pause(). It fails a test that takes the locks
// out of order, or waits for the Wi-Fi driver with the pool's.
struct FakeBoard final : qentropy::detail::Board {
  using Millis = qentropy::detail::Millis;

  struct CountedMutex final : qentropy::detail::Mutex {
    bool take(bool wait) override {
      if (heldElsewhere) {
        EXPECT_FALSE(wait) << "this call would wait for another task";
        return false;
      }
      for (const CountedMutex* later = this + 1; depth == 0 && later < end; later++) {
        EXPECT_EQ(later->depth, 0) << "a lock is taken out of order";
      }
      depth++;
      return true;
    }

    void give() override { depth--; }

    const CountedMutex* end = nullptr;
    int depth = 0;
    bool heldElsewhere = false;
  };

  struct Flash final : qentropy::Storage {
    Result read(uint8_t slot, uint8_t record[RecordSize]) override {
      if (!started) return Failed;
      std::copy(slots[slot].begin(), slots[slot].end(), record);
      return slots[slot].empty() ? Empty : Found;
    }

    bool write(uint8_t slot, const uint8_t record[RecordSize]) override {
      onWrite();
      if (!started || !writable) return false;
      slots[slot].assign(record, record + RecordSize);
      writes++;
      return true;
    }

    Bytes slots[2];
    std::function<void()> onWrite = [] {};
    int writes = 0;
    bool started = true;
    bool writable = true;
  };

  struct NoKeys final : qentropy::KeyStorage {
    qentropy::Storage::Result read(uint32_t, uint8_t*) override { return qentropy::Storage::Empty; }
    bool write(uint32_t, const uint8_t*) override { return false; }
  };

  FakeBoard() {
    for (CountedMutex& each : mutexes) each.end = mutexes + GuardCount;
  }

  qentropy::detail::Mutex& mutex(Guard guard) override { return mutexes[guard]; }
  Millis now() override { return time; }
  Millis bootTime() override { return timeAtBoot; }
  void pause() override { time++; }

  bool radioOn() override {
    EXPECT_EQ(mutexes[Output].depth, 0) << "Wi-Fi's task may be waiting for the pool";
    driverCalls++;
    return radio;
  }

  bool radioLastHeardOn() override { return radio; }

  void trng(void* out, size_t size) override {
    for (size_t i = 0; i < size; i++) static_cast<uint8_t*>(out)[i] = chip(chipBytes++);
  }

  uint64_t chipId() override { return 1; }
  qentropy::Storage& storage() override { return flash; }
  qentropy::KeyStorage& keyStorage() override { return keys; }
  bool storageStarted() override { return flash.started; }
  qentropy::detail::SleepState& sleepState() override { return sleep; }
  void halt(const char* reason) override { throw std::runtime_error(reason); }

  CountedMutex mutexes[GuardCount];
  Flash flash;
  NoKeys keys;
  qentropy::detail::SleepState sleep = {};
  std::mt19937 dice{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat
  std::function<uint8_t(size_t)> chip = [this](size_t) { return dice(); };
  size_t chipBytes = 0;
  Millis time = 0;
  Millis timeAtBoot = 0;
  int driverCalls = 0;
  bool radio = false;
};
