#pragma once

#include "../dtls/Session.h"
#include "../support/Time.h"
#include "PoolAccess.h"
#include "Server.h"
#include "Settings.h"

namespace qentropy {
namespace detail {

// A session with its link and its retransmission timer. No call waits.
class Connection {
 public:
  // Keeps one call short however fast datagrams come.
  static constexpr int MaxDatagramsPerCall = 16;

  // A caller reconnects after this many: well before CoAP's message ids repeat, and before record
  // 65,536, where OpenSSL 4.1 can fail.
  static constexpr uint32_t MaxMessages = 16384;

  Connection(Link& link, PoolAccess& pool, const Settings& settings)
      : link_(link), pool_(pool), settings_(settings) {}

  // Builds the hello of the next connect(), and needs no network. Pending if it has;
  // close() wipes it.
  Status prepare(Server& server, Wish wish) { return buildHello(server, wish, nullptr); }
  // Call it until it stops returning Pending. After an error, close() before trying again.
  Status connect(Server& server, Wish wish, Millis now);
  void close();

  bool connectedTo(const Server& server) const { return connected_ && server_ == &server; }
  bool preparedFor(const Server& server, Wish wish) const;
  Status explainSilence() const;  // why a deadline has passed
  bool linkDown() const { return link_.down(); }
  Group group() const { return group_; }
  const Session& session() const { return session_; }

  // For after connect() has returned Ok.
  Status deliverHandshakeEntropy();
  Status send(const uint8_t* data, size_t size);
  Status receive(uint8_t* out, size_t capacity, size_t& size);  // Pending if nothing has come
  // The same, but only from the datagram that is being read; nothing is sent meanwhile.
  Status receiveRest(uint8_t* out, size_t capacity, size_t& size);
  void repeatFinishedIfDue(Millis now);
  void repeatFinished();  // goes out with the next send()
  void flush() { link_.flush(); }

 private:
  // Where the hello goes.
  enum class Route : uint8_t { Address, Searching, NothingFound, LocalName };

  Status startHandshake(Server& server, Wish wish);
  Status buildHello(Server& server, Wish wish, Link* link);
  Status continueHandshake();
  Status openLink(Server& server);
  void searchByName(const Server& server);

  Link& link_;
  PoolAccess& pool_;
  const Settings& settings_;
  const Server* server_ = nullptr;
  Session session_;
  RetransmitTimer timer_;
  Group group_ = Group::MlKem512;
  Route route_ = Route::Address;
  Wish wish_ = Wish::None;
  uint8_t repeats_ = 0;
  bool resolving_ = false;
  bool connected_ = false;
};

}  // namespace detail
}  // namespace qentropy
