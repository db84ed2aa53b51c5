#pragma once

#include <QEntropy/coap/Message.h>
#include <QEntropy/dtls/Link.h>
#include <QEntropy/dtls/Wolfssl.h>

#include <deque>

#include "FakeBoard.h"

// A link whose other end is wolfSSL's own DTLS server, with a key of zeros. It answers each request
// with `code`, and with 32 bytes if that is 2.05.
struct MemoryServer final : qentropy::detail::Link {
  using Status = qentropy::Status;

  explicit MemoryServer(FakeBoard& itsBoard) : board(itsBoard) {}
  ~MemoryServer() { hangUp(); }

  Status open(const char* host, uint16_t) override {
    opened = host;
    if (opened == "q.local" && !byName.ok()) return byName;
    if (!opening.ok()) return opening;
    hangUp();
    connections++;
    context = wolfSSL_CTX_new(wolfDTLSv1_3_server_method());
    wolfSSL_CTX_set_psk_server_tls13_callback(context, findKey);
    wolfSSL_CTX_SetIOSend(context, onSend);
    wolfSSL_CTX_SetIORecv(context, onReceive);
    ssl = wolfSSL_new(context);
    wolfSSL_SetIOWriteCtx(ssl, this);
    wolfSSL_SetIOReadCtx(ssl, this);
    wolfSSL_dtls_set_using_nonblock(ssl, 1);
    wolfSSL_disable_hrr_cookie(ssl);
    int group = WOLFSSL_ML_KEM_512;
    wolfSSL_set_groups(ssl, &group, 1);
    return Status::Ok;
  }

  void close() override { toDevice.clear(); }
  bool down() const override { return linkDown; }

  Status relocate(const char* name) override {
    if (byName.ok()) opened = name;
    return byName;
  }

  void write(const uint8_t* data, size_t size, size_t) override {
    building.insert(building.end(), data, data + size);
  }

  void flush() override {
    if (building.empty()) return;
    sentAt.push_back(board.time);
    if (!lose(sentAt.size() - 1)) toServer.push_back(building);
    building.clear();
  }

  bool next() override {
    flush();
    serve();
    current.clear();
    if (toDevice.empty()) return false;
    current = toDevice.front();
    toDevice.pop_front();
    return true;
  }

  size_t read(uint8_t* out, size_t) override {
    const size_t size = std::copy(current.begin(), current.end(), out) - out;
    current.clear();
    return size;
  }

  // As a server that has restarted.
  void hangUp() {
    wolfSSL_free(ssl);
    wolfSSL_CTX_free(context);
    ssl = nullptr;
    context = nullptr;
    toServer.clear();
  }

  void serve() {
    uint8_t request[64];
    while (ssl != nullptr && wolfSSL_read(ssl, request, sizeof request) > 0) {
      requests++;
      Bytes reply(request, request + 8);  // the header and the token
      reply[0] = 0x64;
      reply[1] = code;
      const Bytes rest =
          code == qentropy::detail::coap::Content ? Bytes(33, 0xFF) : fromHex("d1011e");
      reply.insert(reply.end(), rest.begin(), rest.end());  // a payload, or a Max-Age of 30
      wolfSSL_write(ssl, reply.data(), static_cast<int>(reply.size()));
    }
  }

  static unsigned findKey(WOLFSSL*, const char*, unsigned char* key, unsigned, const char** suite) {
    *suite = qentropy::detail::CipherSuite;
    memset(key, 0, 32);
    return 32;
  }

  static int onSend(WOLFSSL*, char* data, int size, void* self) {
    static_cast<MemoryServer*>(self)->toDevice.emplace_back(data, data + size);
    return size;
  }

  static int onReceive(WOLFSSL*, char* out, int, void* self) {
    std::deque<Bytes>& queue = static_cast<MemoryServer*>(self)->toServer;
    if (queue.empty()) return WOLFSSL_CBIO_ERR_WANT_READ;
    const auto size = std::copy(queue.front().begin(), queue.front().end(), out) - out;
    queue.pop_front();
    return static_cast<int>(size);
  }

  FakeBoard& board;
  std::function<bool(size_t number)> lose = [](size_t) { return false; };
  Status opening;
  Status byName = Status::HostNotFound;
  std::string opened;
  bool linkDown = false;
  uint8_t code = qentropy::detail::coap::Content;

  std::vector<FakeBoard::Millis> sentAt;  // of the device's datagrams
  int connections = 0;
  int requests = 0;

  WOLFSSL_CTX* context = nullptr;
  WOLFSSL* ssl = nullptr;
  Bytes building, current;
  std::deque<Bytes> toServer, toDevice;
};
