#pragma once

#include <QEntropy/core/Core.h>
#include <QEntropy/support/Crc32.h>

#include "MemoryServer.h"

using namespace qentropy;
using namespace qentropy::detail;

inline int serversSeed(OS_Seed*, unsigned char* out, unsigned size) {
  memset(out, 7, size);
  return 0;
}

inline std::string line(const std::string& path) {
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
