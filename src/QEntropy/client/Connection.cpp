#include "Connection.h"

#include "../support/Wipe.h"

namespace qentropy {
namespace detail {

namespace {

// A handshake that this many repeats have not finished is stuck: the server may have restarted, its
// hello may have come damaged, or wolfSSL may have dropped a message for want of memory.
constexpr uint8_t MaxRepeats = 8;

// After this many unanswered hellos, the server may have moved.
constexpr uint32_t HellosBeforeSearch = 2;

}  // namespace

Status Connection::connect(Server& server, Wish wish, Millis now) {
  if (!session_.active() || session_.holdsHello()) return startHandshake(server, wish);

  bool received = false;
  for (int i = 0; i < MaxDatagramsPerCall && link_.next(); i++) {
    const uint32_t before = session_.datagramsHeard();
    const Status status = continueHandshake();
    if (session_.datagramsHeard() != before) {
      received = true;
      timer_.start(settings_.retransmitMs);
    }
    connected_ = status.ok();
    if (connected_) server.foundByName = route_ == Route::LocalName;
    if (status != Status::Pending) return status;
  }
  if (session_.datagramsHeard() == 0) searchByName(server);
  if (!received && timer_.expired(now)) {
    if (session_.datagramsHeard() > 0 && ++repeats_ > MaxRepeats) return Status::Stalled;
    session_.retransmit();
  }
  link_.flush();
  return Status::Pending;
}

// Meanwhile the hello goes on to the old address, where the server may only have been slow.
void Connection::searchByName(const Server& server) {
  if (route_ == Route::Address && server.localName[0] != '\0' &&
      timer_.expiries() >= HellosBeforeSearch) {
    route_ = Route::Searching;
  }
  if (route_ != Route::Searching) return;
  const Status status = link_.relocate(server.localName);
  if (status == Status::Pending) return;
  route_ = status.ok() ? Route::LocalName : Route::NothingFound;
  if (!status.ok()) return;
  timer_.start(settings_.retransmitMs);
  session_.retransmit();
}

// Anyone can answer for the name, so it is used again only after a handshake there has succeeded.
Status Connection::openLink(Server& server) {
  if (!resolving_) route_ = server.foundByName ? Route::LocalName : Route::Address;
  server.foundByName = false;
  if (route_ == Route::LocalName) {
    const Status status = link_.open(server.localName, server.port);
    if (status != Status::HostNotFound) return status;
    route_ = Route::NothingFound;
  }
  return link_.open(server.host, server.port);
}

Status Connection::startHandshake(Server& server, Wish wish) {
  Status status = openLink(server);
  resolving_ = status == Status::Pending;
  if (!status.ok()) return status;
  if (session_.holdsHello()) {
    session_.sendHello(link_);
    status = Status::Pending;
  } else {
    status = buildHello(server, wish, &link_);
  }
  repeats_ = 0;
  timer_.start(settings_.retransmitMs);
  link_.flush();
  return status;
}

// Pending if all is well.
Status Connection::buildHello(Server& server, Wish wish, Link* link) {
  pool_.stir();
  Status status = pool_.beginHandshakeSeed();
  if (!status.ok()) return status;

  server_ = &server;
  wish_ = wish;
  group_ = settings_.groupChosen ? settings_.group : server.group;
  status = session_.start(server.owner().peer, group_, settings_.mtu, wish, link);
  if (status.ok()) status = session_.handshake();
  pool_.shareWithSketch();
  return status;
}

bool Connection::preparedFor(const Server& server, Wish wish) const {
  return session_.holdsHello() && server_ == &server && wish_ == wish;
}

// Later steps draw too: to blind X25519, and to sign.
Status Connection::continueHandshake() {
  Status status = pool_.beginHandshakeSeed();
  if (status.ok()) status = session_.handshake();
  pool_.shareWithSketch();
  return status;
}

void Connection::close() {
  session_.close();
  link_.close();
  resolving_ = false;
  connected_ = false;
}

Status Connection::explainSilence() const {
  if (resolving_ && route_ != Route::LocalName) return Status::HostNotFound;
  return session_.datagramsHeard() > 0 ? Status::Stalled : Status::NoAnswer;
}

Status Connection::deliverHandshakeEntropy() {
  Secret<Session::ExportSize> entropy;
  const Status status = session_.exportEntropy(entropy.bytes);
  if (status.ok()) pool_.deliver(Origin::Handshake, entropy.bytes, entropy.size());
  return status;
}

Status Connection::send(const uint8_t* data, size_t size) {
  const Status status = session_.write(data, size);
  link_.flush();
  return status;
}

Status Connection::receive(uint8_t* out, size_t capacity, size_t& size) {
  Status status = receiveRest(out, capacity, size);
  for (int i = 0; status == Status::Pending && i < MaxDatagramsPerCall && link_.next(); i++) {
    status = session_.read(out, capacity, size);
  }
  link_.flush();
  return status;
}

Status Connection::receiveRest(uint8_t* out, size_t capacity, size_t& size) {
  return session_.hasUnreadInput() ? session_.read(out, capacity, size) : Status::Pending;
}

void Connection::repeatFinishedIfDue(Millis now) {
  if (timer_.expired(now)) repeatFinished();
  link_.flush();
}

void Connection::repeatFinished() {
  if (!session_.acknowledged()) session_.retransmit();
}

}  // namespace detail
}  // namespace qentropy
