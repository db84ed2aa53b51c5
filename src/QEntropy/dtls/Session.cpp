#include "Session.h"

#include "../support/Wipe.h"
#include "Failure.h"
#include "Records.h"
#include "Wolfssl.h"

namespace qentropy {
namespace detail {
namespace {

const char ExporterLabel[] = "EXPERIMENTAL QEntropy refill";  // RFC 5705, 4: needs no registration

}  // namespace

Status Session::start(const Peer& peer, Group group, uint16_t mtu, Wish wish, Link* link) {
  close();
  rules_ = &rulesOf(peer.mode);
  handshake_.peer = &peer;
  group_ = group;
  handshake_.mtu = mtu;
  link_ = link;
  ssl_ = wolfSSL_new(peer.context);
  return ssl_ == nullptr ? Status::OutOfMemory : configure(wish);
}

void Session::sendHello(Link& link) {
  link_ = &link;
  retransmit();
}

Status Session::configure(Wish wish) {
  wolfSSL_SSLSetIOSend(ssl_, onSend);
  wolfSSL_SSLSetIORecv(ssl_, onReceive);
  wolfSSL_SetIOWriteCtx(ssl_, this);
  wolfSSL_SetIOReadCtx(ssl_, this);
  wolfSSL_dtls_set_using_nonblock(ssl_, 1);
  wolfSSL_dtls_set_mtu(ssl_, handshake_.mtu);
  // The timers are ours. wolfSSL still doubles its own, and gives up when that reaches its limit.
  wolfSSL_dtls_set_timeout_max(ssl_, 1 << 30);
  wolfSSL_KeepArrays(ssl_);  // for the exporter

  if (!rules_->prepare(ssl_, handshake_)) return Status::OutOfMemory;
  if (rules_->preSharedKey && wish != Wish::None &&
      !offerPrivateSuite(ssl_, static_cast<uint8_t>(wish))) {
    return Status::OutOfMemory;
  }

  int group = static_cast<int>(group_);
  int result = wolfSSL_set_groups(ssl_, &group, 1);
  if (result == WOLFSSL_SUCCESS) result = wolfSSL_UseKeyShare(ssl_, static_cast<word16>(group));
  if (result == WOLFSSL_SUCCESS) return Status::Ok;
  return result == BAD_FUNC_ARG || result == NOT_COMPILED_IN ? Status::NotInThisBuild
                                                             : Status::OutOfMemory;
}

void Session::close() {
  if (ssl_ != nullptr) {
    if (finishedSent(ssl_)) wolfSSL_shutdown(ssl_);
    freeConnection(ssl_);
    if (link_ != nullptr) link_->flush();
  }
  *this = Session();
}

Status Session::handshake() {
  const int result = wolfSSL_connect(ssl_);
  wipeStack<512>();
  if (result != WOLFSSL_SUCCESS) {
    const Status status = failure(result);
    if (status != Status::Pending) return status;
  }
  if (!finishedSent(ssl_)) return Status::Pending;
  return negotiatedAsAsked(ssl_, static_cast<uint16_t>(group_), rules_->preSharedKey)
             ? Status::Ok
             : Status::NoCommonGroup;
}

// After a cookie, wolfSSL takes the first timeout for a short one, at which it only sends ACKs.
void Session::retransmit() {
  wrote_ = false;
  retransmitNow(ssl_);
  if (!wrote_) retransmitNow(ssl_);
  if (!wrote_) acknowledgeNow(ssl_);
}

bool Session::hasUnreadInput() const { return inputLeft(ssl_); }

bool Session::acknowledged() const { return wolfSSL_is_init_finished(ssl_) != 0; }

bool Session::helloWasRetried() const { return retryRequested(ssl_); }

bool Session::mayBeRefused() const { return certificateRequested(ssl_) && !acknowledged(); }

Status Session::exportEntropy(uint8_t out[ExportSize]) {
  const int result = wolfSSL_export_keying_material(ssl_, out, ExportSize, ExporterLabel,
                                                    sizeof ExporterLabel - 1, nullptr, 0, 0);
  wipeStack<256>();
  return result == WOLFSSL_SUCCESS ? Status::Ok : Status::OutOfMemory;
}

Status Session::write(const uint8_t* data, size_t size) {
  const int result = writeAfterFinished(ssl_, data, static_cast<int>(size));
  if (result == static_cast<int>(size)) return Status::Ok;
  const Status status = failure(result);
  return status == Status::Pending ? Status::ConnectionClosed : status;
}

Status Session::read(uint8_t* out, size_t capacity, size_t& size) {
  size = 0;
  for (bool oversized = false;;) {
    const int result = readAfterFinished(ssl_, out, static_cast<int>(capacity));
    if (result <= 0) return failure(result);
    const bool whole = wolfSSL_pending(ssl_) == 0;
    if (whole && !oversized) {
      size = static_cast<size_t>(result);
      return Status::Ok;
    }
    oversized = !whole;  // drop it to its end, so that its tail does not pass for a message
  }
}

Status Session::failure(int result) const {
  if (!handshake_.verdict.ok()) return handshake_.verdict;
  const Status status = explain(ssl_, result, *rules_);
  // A server asks for a retry only once the key has verified. So it has lost track of the retry.
  return status == rules_->mismatch && helloWasRetried() ? Status::HandshakeFailed : status;
}

int Session::onSend(WOLFSSL*, char* data, int size, void* self) {
  Session& session = *static_cast<Session*>(self);
  if (session.link_ == nullptr) return size;
  session.wrote_ = true;
  session.link_->write(reinterpret_cast<const uint8_t*>(data), size, session.handshake_.mtu);
  return size;
}

int Session::onReceive(WOLFSSL*, char* out, int capacity, void* self) {
  Session& session = *static_cast<Session*>(self);
  auto* datagram = reinterpret_cast<uint8_t*>(out);
  const size_t size = session.link_ != nullptr ? session.link_->read(datagram, capacity) : 0;
  if (size == 0 || !isRunOfRecords(datagram, size)) return WOLFSSL_CBIO_ERR_WANT_READ;
  session.heard_++;
  return static_cast<int>(size);
}

}  // namespace detail
}  // namespace qentropy
