#pragma once

#include "../coap/Exchange.h"
#include "../dtls/Group.h"
#include "../dtls/Peer.h"

namespace qentropy {
namespace detail {

// A line from `qeaas enroll`; extras/docs/server.md gives its format. The texts point into it.
struct Credentials {
  Text host = {};
  Text localName = {};  // the server's name by mDNS
  uint16_t port = 0;
  Path path = Path::Mixed;
  Group group = Group::MlKem512;
  Proofs proofs = {};
  Text seed = {};
};

Status parseCredentials(const char* line, Credentials& credentials);

}  // namespace detail
}  // namespace qentropy
