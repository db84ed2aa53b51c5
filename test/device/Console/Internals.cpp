// A bare pool, the range function and a bare refill, to compare with independent results.
#include <QEntropy/api/Device.h>
#include <QEntropy/pool/Pool.h>
#include <QEntropy/pool/Range.h>
#include <QEntropy/support/Wipe.h>

#include "Commands.h"

namespace {

using namespace qentropy::detail;

Pool pool;

void add(Call& call) {
  const auto origin = static_cast<Origin>(call.number());
  const Bytes data = call.bytes();
  pool.add(origin, data.data(), data.size(), call.number());
  call.put("ready", pool.full());
}

void draw(Call& call) {
  Bytes out(call.number());
  pool.draw(out.data(), out.size());
  call.put("hex", out.data(), out.size());
  if (!out.empty()) wipe(out.data(), out.size());
}

void range(Call& call) {
  const auto next = [&call] { return static_cast<uint32_t>(call.wide()); };
  call.put("number", uniformBelow(next(), next));
}

// Shows what a handshake hands to the pool.
struct WatchedPool final : PoolAccess {
  void stir() override { real.stir(); }
  qentropy::Status beginHandshakeSeed() override { return real.beginHandshakeSeed(); }
  qentropy::Status shareWithSketch() override { return real.shareWithSketch(); }
  qentropy::Status drawSecret(uint8_t* out, size_t size) override {
    return real.drawSecret(out, size);
  }
  uint32_t noise() override { return real.noise(); }

  void deliver(Origin origin, const uint8_t* data, size_t size) override {
    if (origin == Origin::Handshake) exported.insert(exported.end(), data, data + size);
  }

  PoolAccess& real = Device::instance().pool;
  Bytes exported;
};

void exportFromHandshake(Call& call) {
  const std::string line = call.text();
  Credentials credentials;
  Server server;
  if (!parseCredentials(line.c_str(), credentials).ok() || !server.load(credentials).ok()) abort();
  UdpLink link;
  WatchedPool watched;
  const Settings settings;
  Refill refill(link, watched, settings);
  refill.start(server, 32, 60000, Pace::Blocking, millis());
  while (refill.poll(millis()) == qentropy::Status::Pending) delay(1);
  server.peer.clear();
  call.put("hex", watched.exported.data(), watched.exported.size());
}

const Command All[] = {
    {"pool_clear", [](Call&) { pool.clear(); }},
    {"pool_add", add},
    {"pool_draw", draw},
    {"range", range},
    {"export", exportFromHandshake},
};

}  // namespace
