#pragma once

#include "../client/Servers.h"
#include "HandshakePool.h"
#include "Refiller.h"
#include "Values.h"

namespace qentropy {
namespace detail {

// The parts on one board, and what concerns several of them: starting, stopping and settings.
class Core {
 public:
  Core(Board& itsBoard, HandshakePool::Seed sketchSeed)
      : board(itsBoard),
        reservoir(board),
        pool(board, reservoir, sketchSeed),
        keyring(&board.keyStorage(), pool, board.chipId()),
        refiller(board, reservoir, pool, settings),
        values(board, reservoir) {}

  // `servers` must be the same in every call, and made with this core's pool, settings and keyring.
  Status begin();
  Status begin(const char* credentials, Servers& servers);
  Status addServer(const char* credentials, Servers& servers);
  Status setAddress(const char* host, uint16_t port, Servers& servers);
  Status addAddress(const char* host, uint16_t port, Servers& servers);
  Status name(char* out, size_t capacity, Servers& servers);
  void end();

  bool ready();
  Status addEntropy(const void* data, size_t size, uint32_t bits);

  void setStorage(Storage* storage);
  void setKeyStorage(KeyStorage* storage);
  void requireDirect(uint32_t maxAgeMs);
  void setServerPolicy(ServerPolicy policy) { change(&Settings::serverPolicy, policy); }
  void keepConnection(bool keep) { change(&Settings::keepConnection, keep); }
  Status setGroup(Group group);
  Status setTimeout(uint32_t ms);
  Status setRetransmitTimeout(uint32_t ms);
  Status setMtu(size_t bytes);

  Mutex& network() { return board.mutex(Board::Network); }

  Board& board;
  Settings settings;  // under the network's lock
  Reservoir reservoir;
  HandshakePool pool;
  Keyring keyring;  // under the network's lock
  Refiller refiller;
  Values values;

 private:
  Status start(const uint8_t* firstSecret);
  Status add(const Credentials& credentials, Servers& servers);
  void useKeyStorage(KeyStorage* storage);

  // A change to what the handshake uses must not leave an older connection in use.
  template <typename T>
  Status change(T Settings::*setting, T value, bool valid = true) {
    if (!valid) return Status::BadArgument;
    const Lock lock(network());
    if (settings.*setting != value) refiller.disconnect();
    settings.*setting = value;
    return Status::Ok;
  }

  bool keyStorageChosen_ = false;
};

}  // namespace detail
}  // namespace qentropy
