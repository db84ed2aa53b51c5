// The input is a byte that chooses what the rest is: a stored key, or a reply to /join or /key.
#include <QEntropy/client/Keyring.h>

#include <vector>

#include "Require.h"

using namespace qentropy;
using namespace qentropy::detail;

namespace {

struct Memory final : KeyStorage {
  Storage::Result read(uint32_t, uint8_t record[RecordSize]) override {
    std::copy(bytes.begin(), bytes.end(), record);
    return bytes.empty() ? Storage::Empty : Storage::Found;
  }

  bool write(uint32_t, const uint8_t record[RecordSize]) override {
    bytes.assign(record, record + RecordSize);
    return true;
  }

  std::vector<uint8_t> bytes;
};

struct NoPool final : PoolAccess {
  void stir() override {}
  Status beginHandshakeSeed() override { return Status::NotReady; }
  Status shareWithSketch() override { return Status::NotReady; }
  Status drawSecret(uint8_t*, size_t) override { return Status::NotReady; }
  void deliver(Origin, const uint8_t*, size_t) override {}
  uint32_t noise() override { return 0; }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const uint8_t choice = data[0] % 3;
  Memory memory;
  NoPool pool;
  Keyring keyring(&memory, pool, 0);
  const Server server;
  if (choice == 0) {
    KeyRecord record;
    memcpy(record.bytes(), data + 1, std::min(size - 1, sizeof record));
    record.seal(static_cast<KeyRecord::Kind>(record.kind));
    memory.write(0, record.bytes());
  } else {
    const Status status = choice == 1 ? keyring.acceptJoin(server, data + 1, size - 1)
                                      : keyring.acceptNewKey(server, data + 1, size - 1);
    require(status.ok() != memory.bytes.empty());
    require(!status.ok() || (memcmp(&memory.bytes[5], data + 2, 32) == 0 && memory.bytes[37] != 0));
  }
  char name[97];
  require(keyring.name(server, name, sizeof name) != Status::BadArgument);
  return 0;
}
