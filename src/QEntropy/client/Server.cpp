#include "Server.h"

#include "../pool/Blake2s.h"

namespace qentropy {
namespace detail {
namespace {

// An invitation's token is left out, so that a board keeps its name under a later invitation.
uint32_t tagOf(const Peer& peer) {
  Blake2s hash;
  hash.start();
  hash.update(peer.key, sizeof peer.key);
  hash.update(peer.serverKeyHash, sizeof peer.serverKeyHash);
  uint8_t digest[Blake2s::HashSize];
  hash.finish(digest);
  return Reader(digest, sizeof digest).pullNumber(4);
}

}  // namespace

Status Server::load(const Credentials& credentials) {
  if (!credentials.host.copyTo(host, sizeof host)) return Status::CredentialsMalformed;
  if (!credentials.localName.copyTo(localName, sizeof localName)) localName[0] = '\0';
  port = credentials.port;
  path = credentials.path;
  group = credentials.group;
  fleet = nullptr;
  foundByName = false;
  keyGeneration = 0;
  const Status status = peer.load(credentials.proofs);
  keyTag = tagOf(peer);
  invited = peer.mode == Mode::Invitation;
  return status;
}

Status Server::setAddress(const char* newHost, uint16_t newPort) {
  const Text text = {newHost, newHost == nullptr ? 0 : strlen(newHost)};
  if (text.empty() || newPort == 0 || !text.copyTo(host, sizeof host)) return Status::BadArgument;
  port = newPort;
  foundByName = false;
  return Status::Ok;
}

}  // namespace detail
}  // namespace qentropy
