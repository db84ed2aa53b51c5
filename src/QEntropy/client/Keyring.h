#pragma once

#include "KeyRecord.h"
#include "PoolAccess.h"
#include "Server.h"

namespace qentropy {
namespace detail {

// The keys that the board has been given, by joining or by rotation. One rule keeps a loss of power
// from stranding it: whatever the server will expect next is in the storage before it is used.
// extras/docs/fleet-protocol.md gives the messages.
class Keyring {
 public:
  static constexpr size_t JoinRequestSize = 71;

  // `chipId` has the MAC address in its low bytes, first byte lowest.
  Keyring(KeyStorage* storage, PoolAccess& pool, uint64_t chipId)
      : storage_(storage), pool_(pool), chipId_(chipId) {}

  void setStorage(KeyStorage* storage) {
    storage_ = storage;
    generation_++;
  }

  bool canStore() const { return storage_ != nullptr; }

  // Gives the server's peer its stored key, if there is one. Call it before each handshake.
  Status refresh(Server& server);
  Status name(const Server& server, char* out, size_t capacity);

  // The request is the same each time, until a reply has been accepted.
  Status writeJoinRequest(const Server& server, uint8_t out[JoinRequestSize]);
  Status acceptJoin(const Server& server, const uint8_t* payload, size_t size);
  Status acceptNewKey(const Server& server, const uint8_t* payload, size_t size);

 private:
  uint32_t tagOf(const Server& server) const;
  Storage::Result read(const Server& server, KeyRecord& record);
  Status write(const Server& server, KeyRecord& record, KeyRecord::Kind kind);

  KeyStorage* storage_;
  PoolAccess& pool_;
  uint64_t chipId_;
  uint32_t generation_ = 1;  // changes with each write, since several servers may share a record
};

}  // namespace detail
}  // namespace qentropy
