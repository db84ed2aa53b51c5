#pragma once

#include "Credentials.h"

namespace qentropy {
namespace detail {

// All that is kept of a credentials line, so that the line itself need not live on.
struct Server {
  Status load(const Credentials& credentials);
  Status setAddress(const char* newHost, uint16_t newPort);

  // Whose proofs to use: its own, unless it is another machine of the same fleet.
  Server& owner() { return fleet != nullptr ? *fleet : *this; }

  Peer peer;
  Server* fleet = nullptr;
  uint32_t keyTag = 0;         // names the stored key that replaces the line's proofs
  bool invited = false;        // the line is an invitation, even once the board has joined
  uint32_t keyGeneration = 0;  // the keyring's, when that key was last looked for
  char host[254] = {};
  char localName[40] = {};
  bool foundByName = false;  // the last connection went to `localName`, since `host` was silent
  uint16_t port = 0;
  Path path = Path::Mixed;
  Group group = Group::MlKem512;
};

}  // namespace detail
}  // namespace qentropy
