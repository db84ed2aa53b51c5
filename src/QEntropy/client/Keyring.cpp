#include "Keyring.h"

namespace qentropy {
namespace detail {
namespace {

constexpr uint32_t Version = 1;
constexpr size_t MacSize = 6;
constexpr size_t JoinSeedSize = 32;

bool pullKey(Reader& reader, KeyRecord& record) {
  if (reader.pullNumber(1) != Version) return false;
  const uint8_t* key = reader.pull(sizeof record.secret);
  if (key != nullptr) memcpy(record.secret, key, sizeof record.secret);
  return key != nullptr;
}

bool pullIdentity(Reader& reader, KeyRecord& record) {
  const size_t size = reader.pullNumber(1);
  const uint8_t* identity = reader.pull(size);
  if (!reader.ok() || size == 0 || size > sizeof record.identity || memchr(identity, 0, size))
    return false;
  memset(record.identity, 0, sizeof record.identity);
  memcpy(record.identity, identity, size);
  return true;
}

}  // namespace

// An invited board's entry belongs to its chip, so that a copy of its flash joins as another board.
// The first two bytes of a MAC address are the maker's.
uint32_t Keyring::tagOf(const Server& server) const {
  return server.keyTag ^ (server.invited ? static_cast<uint32_t>(chipId_ >> 16) : 0);
}

Storage::Result Keyring::read(const Server& server, KeyRecord& record) {
  if (storage_ == nullptr) return Storage::Failed;
  const Storage::Result result = storage_->read(tagOf(server), record.bytes());
  if (result == Storage::Found && record.sound()) return result;
  wipe(record.bytes(), sizeof record);
  return result == Storage::Empty ? result : Storage::Failed;
}

Status Keyring::write(const Server& server, KeyRecord& record, KeyRecord::Kind kind) {
  record.seal(kind);
  generation_++;
  KeyRecord check;
  const bool kept = storage_->write(tagOf(server), record.bytes()) &&
                    read(server, check) == Storage::Found &&
                    memcmp(record.bytes(), check.bytes(), sizeof record) == 0;
  return kept ? Status::Ok : Status::KeyStorageFailed;
}

Status Keyring::refresh(Server& server) {
  const Mode mode = server.peer.mode;
  if ((mode != Mode::Key && mode != Mode::Invitation) || server.keyGeneration == generation_)
    return Status::Ok;
  KeyRecord record;
  // A board that cannot tell whether it has joined must not join. Any other has a key to try.
  if (read(server, record) == Storage::Failed)
    return mode == Mode::Key ? Status::Ok : Status::KeyStorageFailed;
  if (record.kind == KeyRecord::Key) server.peer.takeKey(record.identity, record.secret);
  server.keyGeneration = generation_;
  return Status::Ok;
}

Status Keyring::name(const Server& server, char* out, size_t capacity) {
  KeyRecord record;
  if (read(server, record) == Storage::Failed) return Status::KeyStorageFailed;
  const Text text = {record.name, strnlen(record.name, sizeof record.name)};
  if (text.empty()) return Status::NotJoined;
  return text.copyTo(out, capacity) ? Status::Ok : Status::BadArgument;
}

Status Keyring::writeJoinRequest(const Server& server, uint8_t out[JoinRequestSize]) {
  KeyRecord record;
  if (read(server, record) == Storage::Empty) {
    Status status = pool_.drawSecret(record.secret, sizeof record.secret);
    if (status.ok()) status = write(server, record, KeyRecord::JoinSecret);
    if (!status.ok()) return status;
  }
  if (record.kind != KeyRecord::JoinSecret) return Status::KeyStorageFailed;
  Writer writer(out, JoinRequestSize);
  writer.pushNumber(Version, 1);
  writer.push(server.peer.token, sizeof server.peer.token);
  for (size_t i = 0; i < MacSize; i++) writer.pushNumber(static_cast<uint8_t>(chipId_ >> 8 * i), 1);
  writer.push(record.secret, sizeof record.secret);
  return Status::Ok;
}

Status Keyring::acceptJoin(const Server& server, const uint8_t* payload, size_t size) {
  KeyRecord record;
  Reader reader(payload, size);
  const uint8_t* seed = pullKey(reader, record) ? reader.pull(JoinSeedSize) : nullptr;
  if (seed == nullptr || !pullIdentity(reader, record)) return Status::MalformedReply;
  const size_t nameSize = reader.left() < sizeof record.name ? reader.left() : sizeof record.name;
  memcpy(record.name, reader.pull(nameSize), nameSize);
  pool_.deliver(Origin::Enrolment, seed, JoinSeedSize);
  return write(server, record, KeyRecord::Key);
}

Status Keyring::acceptNewKey(const Server& server, const uint8_t* payload, size_t size) {
  KeyRecord record;
  if (read(server, record) == Storage::Failed) return Status::KeyStorageFailed;  // for its name
  Reader reader(payload, size);
  if (!pullKey(reader, record) || !pullIdentity(reader, record)) return Status::MalformedReply;
  return write(server, record, KeyRecord::Key);
}

}  // namespace detail
}  // namespace qentropy
