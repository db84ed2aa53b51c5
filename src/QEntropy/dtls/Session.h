#pragma once

#include "Group.h"
#include "Link.h"
#include "ModeRules.h"
#include "Wish.h"

namespace qentropy {
namespace detail {

// One DTLS 1.3 connection through wolfSSL. It has no clock, and takes only the link's current
// datagram. wolfSSL's generator must have a good seed before start().
class Session {
 public:
  static constexpr size_t ExportSize = 32;

  // With no link, the first handshake() only builds the hello, and sendHello() sends it.
  Status start(const Peer& peer, Group group, uint16_t mtu, Wish wish, Link* link);
  void sendHello(Link& link);
  void close();  // tells the server, and frees everything

  // Pending until the server has proved itself and our Finished is written.
  Status handshake();
  void retransmit();

  bool active() const { return ssl_ != nullptr; }
  bool holdsHello() const { return active() && link_ == nullptr; }
  uint32_t datagramsHeard() const { return heard_; }
  bool hasUnreadInput() const;
  bool acknowledged() const;  // the server has taken our Finished
  bool helloWasRetried() const;
  bool mayBeRefused() const;  // the server has yet to judge our certificate, or our lack of one

  // For after handshake() has returned Ok.
  Status exportEntropy(uint8_t out[ExportSize]);
  Status write(const uint8_t* data, size_t size);
  Status read(uint8_t* out, size_t capacity, size_t& size);  // Pending when there is no record

 private:
  static int onSend(WOLFSSL* ssl, char* data, int size, void* self);
  static int onReceive(WOLFSSL* ssl, char* out, int capacity, void* self);
  Status configure(Wish wish);
  Status failure(int result) const;

  WOLFSSL* ssl_ = nullptr;
  const ModeRules* rules_ = nullptr;
  Handshake handshake_;
  Link* link_ = nullptr;
  Group group_ = Group::MlKem512;
  uint32_t heard_ = 0;
  bool wrote_ = false;
};

}  // namespace detail
}  // namespace qentropy
