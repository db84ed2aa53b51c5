#pragma once

#include "Credentials.h"

namespace qentropy {
namespace detail {

// All that is kept of a credentials line, so that the line itself need not live on.
struct Server {
  Status load(const Credentials& credentials) {
    if (!credentials.host.copyTo(host, sizeof host)) return Status::CredentialsMalformed;
    port = credentials.port;
    path = credentials.path;
    group = credentials.group;
    return peer.load(credentials.proofs);
  }

  Peer peer;
  char host[254] = {};
  uint16_t port = 0;
  Path path = Path::Mixed;
  Group group = Group::MlKem512;
};

}  // namespace detail
}  // namespace qentropy
