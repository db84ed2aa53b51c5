// The input is a byte that chooses what the rest is: a stored key, or a reply to /join or /key.
// What must come of it is worked out here by the offsets in extras/docs/fleet-protocol.md.
#include <QEntropy/client/Keyring.h>

#include <string>

#include "Require.h"

using namespace qentropy;
using namespace qentropy::detail;

namespace {

constexpr size_t KeyAt = 5, IdentityAt = 37, NameAt = 69, ChecksumAt = 165;

struct Memory final : KeyStorage {
  Storage::Result read(uint32_t, uint8_t record[RecordSize]) override {
    std::copy(bytes.begin(), bytes.end(), record);
    return bytes.empty() ? Storage::Empty : Storage::Found;
  }

  bool write(uint32_t, const uint8_t record[RecordSize]) override {
    bytes.assign(record, record + RecordSize);
    return true;
  }

  std::string bytes;
};

struct Seeds final : PoolAccess {
  void stir() override {}
  Status beginHandshakeSeed() override { return Status::NotReady; }
  Status shareWithSketch() override { return Status::NotReady; }
  Status drawSecret(uint8_t*, size_t) override { return Status::NotReady; }
  void deliver(Origin, const uint8_t* data, size_t size) override { got.append(data, data + size); }
  uint32_t noise() override { return 0; }

  std::string got;
};

std::string padded(std::string text, size_t size) {
  text.resize(size);
  return text;
}

std::string withChecksum(std::string record) {
  const uint32_t sum = crc32(record.data(), record.size());
  for (int shift = 24; shift >= 0; shift -= 8) record += static_cast<char>(sum >> shift);
  return record;
}

// A key is used only from a sound record, and a board whose record is not sound does not join.
void tryRecord(const std::string& record) {
  Memory memory;
  memory.bytes = record;
  Seeds pool;
  Keyring keyring(&memory, pool, 0);
  Server server;
  server.peer.mode = Mode::Invitation;
  const bool sound = record == withChecksum(record.substr(0, ChecksumAt)) &&
                     record.substr(0, 4) == "QEK\1" && (record[4] == 1 || record[4] == 2);
  require(keyring.refresh(server).ok() == sound);
  const bool isKey = sound && record[4] == 2;
  require((server.peer.mode == Mode::Key) == isKey);
  require(!isKey || memcmp(server.peer.key, &record[KeyAt], Peer::KeySize) == 0);
  require(!isKey || strncmp(server.peer.identity, &record[IdentityAt], Peer::IdentitySize) == 0);
  char name[97];
  require(keyring.name(server, name, sizeof name) != Status::BadArgument);
  require(memory.bytes == record);
}

void tryReply(const std::string& reply, bool isJoin, const uint8_t* exact) {
  Memory memory;
  Seeds pool;
  Keyring keyring(&memory, pool, 0);
  const Server server;
  const Status status = isJoin ? keyring.acceptJoin(server, exact, reply.size())
                               : keyring.acceptNewKey(server, exact, reply.size());
  const size_t sizeAt = isJoin ? 65 : 33;
  const size_t size = reply.size() > sizeAt ? exact[sizeAt] : 0;
  const std::string identity = size > 0 ? reply.substr(sizeAt + 1, size) : "";
  const bool valid = size > 0 && size <= 32 && reply[0] == 1 && strlen(identity.c_str()) == size;
  require(status.ok() == valid);
  if (!valid) return require(memory.bytes.empty() && pool.got.empty());
  const std::string name = isJoin ? reply.substr(sizeAt + 1 + size) : "";
  require(memory.bytes ==
          withChecksum("QEK\1\2" + reply.substr(1, 32) + padded(identity, NameAt - IdentityAt) +
                       padded(name, ChecksumAt - NameAt)));
  require(pool.got == (isJoin ? reply.substr(33, 32) : ""));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const std::string rest(data + 1, data + size);
  if (data[0] % 3 == 0) {
    tryRecord(padded(rest, KeyStorage::RecordSize));
    tryRecord(withChecksum(padded(rest, ChecksumAt)));
  } else {
    tryReply(rest, data[0] % 3 == 1, data + 1);
  }
  return 0;
}
