#include "Refill.h"

#include "../support/Wipe.h"

namespace qentropy {
namespace detail {
namespace {

// A server that has restarted, or a NAT that has changed our port, leaves an old connection silent.
// A new handshake is then quicker than the full back-off.
constexpr uint32_t MaxRetransmitOnOldConnection = 1;

// Short periods grow slowly. This many of them last three seconds, and leave time to start again.
constexpr uint32_t MaxShortRetransmit = 7;

// One stray or forged datagram can end a handshake, since its first messages are not protected.
constexpr uint8_t MaxRestarts = 2;

}  // namespace

Status Refill::prepare(Server& server, uint16_t size) {
  server_ = &server;
  size_ = size;
  if (canReuseConnection() || connection_.preparedFor(server, wish())) return Status::Ok;
  connection_.close();
  Status status = refreshKey();
  if (status.ok()) status = connection_.prepare(server, wish());
  if (status != Status::Pending) connection_.close();
  return status;
}

void Refill::start(Server& server, uint16_t size, uint32_t timeoutMs, Pace pace, Millis now) {
  server_ = &server;
  size_ = size;
  reused_ = canReuseConnection();
  if (!reused_ && !connection_.preparedFor(server, wish())) connection_.close();
  state_ = reused_ ? State::Draining : State::Connecting;
  retryAfter_ = 0;
  restarts_ = 0;
  answered_ = false;
  newKeyWaiting_ = false;
  trouble_ = Status::Ok;
  deadline_.start(timeoutMs, pace, now);
}

Status Refill::poll(Millis now) {
  Status status = step(now);
  if (state_ == State::Rotating) {
    if (status == Status::Pending && !deadline_.passed(now)) return status;
    if (!status.ok()) connection_.close();  // the next refill will be told of the key again
    return finish(result_);
  }
  if (!status.ok() && status != Status::Pending) status = recover(status);
  if (status == Status::Pending && deadline_.passed(now)) {
    status = trouble_.ok() ? connection_.explainSilence() : trouble_;
  }
  return status == Status::Pending ? status : conclude(status);
}

Status Refill::step(Millis now) {
  if (connection_.linkDown()) return Status::NoNetwork;
  if (state_ == State::Connecting) return connect(now);
  if (state_ == State::Draining) return drain();
  const Status status = receive();
  return status == Status::Pending ? checkTimer(now) : status;
}

Status Refill::connect(Millis now) {
  Status status = refreshKey();
  if (status.ok()) status = connection_.connect(*server_, wish(), now);
  if (!status.ok()) return status;
  exchange_.reset(pool_.noise());
  requests_ = 0;
  if (HasKem && server_->owner().peer.mode == Mode::Invitation) {
    return keyring_ != nullptr ? request(State::Joining) : Status::NotJoined;
  }
  // A refill of one round trip has no response to carry the news, so the server asks for a cookie.
  newKeyWaiting_ = connection_.session().helloWasRetried();
  // The exporter already depends on 32 fresh bytes from the server's generator.
  handshakeUnused_ =
      !acceptEarlyBytes() && (path() == Path::Direct || size_ > Session::ExportSize ||
                              connection_.session().mayBeRefused());
  return handshakeUnused_ ? request(State::Requesting) : connection_.deliverHandshakeEntropy();
}

// They come in the datagram of the server's Finished, under this connection's keys, or not at all.
// Not inlined, so that its buffer is not on the stack during a handshake.
__attribute__((noinline)) bool Refill::acceptEarlyBytes() {
  static const uint8_t Head[] = {0x50, coap::Content, 0, 0, coap::PayloadMarker};  // NON, no token
  Secret<sizeof Head + MostEarlyBytes> message;
  size_t size = 0;
  const bool came = wish() > Wish::HandshakeAlone &&
                    connection_.receiveRest(message.bytes, message.size(), size).ok() &&
                    size == sizeof Head + size_ && memcmp(message.bytes, Head, sizeof Head) == 0;
  if (came) pool_.deliver(Origin::Direct, message.bytes + sizeof Head, size_);
  return came;
}

// What came since the last refill may be the server's goodbye, and it may fill the receive queue.
Status Refill::drain() {
  const Status status = receive();
  return status == Status::Pending ? request(State::Requesting) : status;
}

Status Refill::request(State purpose) {
  state_ = purpose;
  requests_++;
  exchange_.start(settings_.retransmitMs, maxRetransmit(), pool_.noise());
  return sendRequest();
}

Status Refill::sendRequest() {
  Secret<coap::Exchange::MaxRequestSize> message;
  size_t size = 0;
  if (HasKem && state_ == State::Joining) {
    Secret<Keyring::JoinRequestSize> payload;
    const Status status = keyring_->writeJoinRequest(server_->owner(), payload.bytes);
    if (!status.ok()) return status;
    size = exchange_.post(message.bytes, "join", payload.bytes, payload.size());
  } else if (state_ == State::Rotating) {
    size = exchange_.post(message.bytes, "key", nullptr, 0);
  } else {
    size = exchange_.getEntropy(message.bytes, path(), size_);
  }
  const Status status = connection_.send(message.bytes, size);
  return status.ok() ? Status::Pending : status;
}

// Not inlined, so that its buffer is not on the stack during a handshake.
__attribute__((noinline)) Status Refill::receive() {
  using Received = coap::Exchange::Received;
  Secret<coap::MaxMessageSize> message;
  for (int i = 0; i < Connection::MaxDatagramsPerCall; i++) {
    size_t size = 0;
    Status status = connection_.receive(message.bytes, message.size(), size);
    if (!status.ok()) return status;
    const Received received = exchange_.receive(message.bytes, size);
    if (received.answerSize > 0) status = connection_.send(received.answer, received.answerSize);
    if (!status.ok()) return status;
    if (received.kind == Received::Response) return accept(received.message);
    if (received.kind == Received::Reset) return Status::RequestRefused;
    if (received.kind == Received::Malformed) trouble_ = Status::MalformedReply;
  }
  return Status::Pending;
}

Status Refill::checkTimer(Millis now) {
  switch (exchange_.tick(now)) {
    case coap::Exchange::Timeout::Retransmit:
      connection_.repeatFinished();
      return sendRequest();
    case coap::Exchange::Timeout::GiveUp:
      return trouble_ == Status::MalformedReply ? trouble_ : Status::Stalled;
    default:
      return Status::Pending;
  }
}

Status Refill::accept(const coap::Message& response) {
  if (HasKem && state_ == State::Joining) return acceptJoin(response);
  return state_ == State::Rotating ? acceptNewKey(response) : acceptEntropy(response);
}

Status Refill::acceptJoin(const coap::Message& response) {
  switch (response.code) {
    case coap::Created: {
      const Status status =
          keyring_->acceptJoin(server_->owner(), response.payload, response.payloadSize);
      return status.ok() ? reconnect() : status;
    }
    case coap::Unauthorized:
      return Status::InvitationUnknown;
    case coap::Forbidden:
      return Status::InvitationClosed;
    case coap::PreconditionFailed:
      return Status::InvitationExpired;
    case coap::Conflict:
      return Status::InvitationUsedUp;
    case coap::NotAcceptable:
      return Status::UnknownDevice;
    default:
      return refusal(response) == Status::RateLimited ? Status::RateLimited
                                                      : Status::RequestRefused;
  }
}

Status Refill::acceptNewKey(const coap::Message& response) {
  if (response.code != coap::Changed) return Status::Ok;  // a cookie has other causes too
  const Status status =
      keyring_->acceptNewKey(server_->owner(), response.payload, response.payloadSize);
  connection_.close();
  return status;
}

Status Refill::refusal(const coap::Message& response) {
  if (response.code != coap::ServiceUnavailable && response.code != coap::TooManyRequests)
    return Status::RequestRefused;
  retryAfter_ = response.maxAge;
  return response.code == coap::TooManyRequests ? Status::RateLimited : Status::Unavailable;
}

Status Refill::acceptEntropy(const coap::Message& response) {
  if (handshakeUnused_) {
    const Status status = connection_.deliverHandshakeEntropy();
    if (!status.ok()) return status;
    handshakeUnused_ = false;
  }
  answered_ = true;
  newKeyWaiting_ = response.newKeyWaiting;
  if (response.code != coap::Content) return refusal(response);
  if (response.payloadSize > size_) return Status::MalformedReply;
  pool_.deliver(path() == Path::Direct ? Origin::Direct : Origin::Mixed, response.payload,
                response.payloadSize);
  return response.payloadSize == size_ ? Status::Ok : Status::ShortReply;
}

// Starts over with a new connection if that may help; returns Pending if it did.
Status Refill::recover(Status failure) {
  const bool broken = failure == Status::ConnectionClosed || failure == Status::HandshakeFailed;
  if (failure != Status::Stalled && !(broken && restarts_++ < MaxRestarts)) return failure;
  if (!reused_) trouble_ = failure;
  return reconnect();
}

Status Refill::reconnect() {
  connection_.close();
  state_ = State::Connecting;
  reused_ = false;
  return Status::Pending;
}

// The refill has its result. Whatever becomes of a new key does not change that.
Status Refill::conclude(Status result) {
  const bool rotates = newKeyWaiting_ && (result.ok() || answered_) && keyring_ != nullptr &&
                       keyring_->canStore() && server_->owner().peer.mode == Mode::Key;
  result_ = result;
  if (!rotates) return finish(result);
  if (request(State::Rotating) == Status::Pending) return Status::Pending;
  connection_.close();
  return result;
}

Status Refill::finish(Status result) {
  if (settings_.keepConnection && (result.ok() || answered_)) {
    connection_.flush();
  } else {
    connection_.close();
  }
  return result;
}

Status Refill::refreshKey() {
  const bool stale = keyring_ != nullptr && !connection_.session().active();
  return stale ? keyring_->refresh(server_->owner()) : Status::Ok;
}

bool Refill::canReuseConnection() const {
  return connection_.connectedTo(*server_) && requests_ < Connection::MaxMessages;
}

Wish Refill::wish() const {
  if (HasKem && server_->owner().peer.mode == Mode::Invitation) return Wish::None;
  if (path() == Path::Mixed) return size_ > Session::ExportSize ? Wish::None : Wish::HandshakeAlone;
  return size_ > MostEarlyBytes ? Wish::None : static_cast<Wish>(size_);
}

uint32_t Refill::maxRetransmit() const {
  if (reused_) return MaxRetransmitOnOldConnection;
  return 2 * settings_.retransmitMs < RetransmitTimer::ShortMs
             ? MaxShortRetransmit
             : uint32_t{coap::Exchange::MaxRetransmit};
}

}  // namespace detail
}  // namespace qentropy
