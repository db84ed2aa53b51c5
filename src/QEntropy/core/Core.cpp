#include "Core.h"

namespace qentropy {
namespace detail {

Status Core::start(const uint8_t* firstSecret) {
  // The first begin() after deep sleep goes on with the schedule.
  if (reservoir.started()) refiller.restartSchedule();
  const Status started = reservoir.start(firstSecret);
  const Status wolfssl = pool.shareWithSketch();
  refiller.dropServers(wolfssl.ok() ? Status::NoServer : wolfssl);
  return started.ok() ? wolfssl : started;
}

Status Core::begin() {
  const Lock lock(network());
  return start(nullptr);
}

Status Core::begin(const char* credentials, Servers& servers) {
  Credentials parsed;
  Status status = parseCredentials(credentials, parsed);
  Secret<SeedSize> secret;
  const bool hasSecret = parsed.seed.decode(secret.bytes, secret.size());
  if (!hasSecret && !parsed.seed.empty()) status = Status::CredentialsMalformed;

  const Lock lock(network());
  const Status started = start(hasSecret ? secret.bytes : nullptr);
  if (!started.ok()) return started;
  if (status.ok()) status = add(parsed, servers);
  if (!status.ok()) refiller.dropServers(status);
  return status;
}

Status Core::addServer(const char* credentials, Servers& servers) {
  const Lock lock(network());
  if (!reservoir.started()) return reservoir.readiness();
  Credentials parsed;
  const Status status = parseCredentials(credentials, parsed);
  return status.ok() ? add(parsed, servers) : status;
}

Status Core::add(const Credentials& credentials, Servers& servers) {
  const Status status = servers.add(credentials);
  if (status.ok()) refiller.use(servers);
  return status;
}

Status Core::setAddress(const char* host, uint16_t port, Servers& servers) {
  const Lock lock(network());
  if (servers.first() == nullptr) return Status::NoServer;
  const Status status = servers.first()->setAddress(host, port);
  if (status.ok()) {
    servers.stop();
    refiller.forgiveFailures();
  }
  return status;
}

Status Core::addAddress(const char* host, uint16_t port, Servers& servers) {
  const Lock lock(network());
  return servers.addAddress(host, port);
}

Status Core::name(char* out, size_t capacity, Servers& servers) {
  if (out == nullptr || capacity == 0) return Status::BadArgument;
  out[0] = '\0';
  const Lock lock(network());
  return servers.first() == nullptr ? Status::NoServer
                                    : keyring.name(*servers.first(), out, capacity);
}

void Core::end() {
  const Lock lock(network());
  refiller.dropServers(Status::NoServer);
  refiller.dropSource();
  refiller.restartSchedule();
  reservoir.stop();
}

bool Core::ready() {
  reservoir.catchUp();
  return reservoir.outputAllowed().ok();
}

Status Core::addEntropy(const void* data, size_t size, uint32_t bits) {
  if (data == nullptr && size > 0) return Status::BadArgument;
  const Status status = reservoir.add(Origin::Sketch, data, size, bits);
  if (bits > 0) reservoir.catchUp();  // so that the seeds get it, even if nothing is drawn
  return status;
}

// Null keeps nothing in flash, so it holds for keys too, unless the sketch has a place for those.
void Core::setStorage(Storage* storage) {
  if (!keyStorageChosen_) useKeyStorage(storage == nullptr ? nullptr : &board.keyStorage());
  reservoir.setStorage(storage);
}

void Core::setKeyStorage(KeyStorage* storage) {
  keyStorageChosen_ = true;
  useKeyStorage(storage);
}

void Core::useKeyStorage(KeyStorage* storage) {
  const Lock lock(network());
  refiller.disconnect();
  keyring.setStorage(storage);
}

void Core::requireDirect(uint32_t maxAgeMs) {
  const Lock lock(network());
  change(&Settings::directOnly, maxAgeMs > 0);
  refiller.requireDirect(maxAgeMs);
}

Status Core::setGroup(Group group) {
  const bool known =
      group == Group::MlKem512 || group == Group::MlKem768 || group == Group::X25519MlKem768;
  change(&Settings::group, group, known);
  return change(&Settings::groupChosen, true, known);
}

Status Core::setTimeout(uint32_t ms) { return change(&Settings::timeoutMs, ms, ms > 0); }

Status Core::setRetransmitTimeout(uint32_t ms) {
  return change(&Settings::retransmitMs, ms,
                ms >= Settings::MinRetransmitMs && ms <= Settings::MaxRetransmitMs);
}

Status Core::setMtu(size_t bytes) {
  return change(&Settings::mtu, static_cast<uint16_t>(bytes),
                bytes >= Settings::MinMtu && bytes <= Settings::MaxMtu);
}

}  // namespace detail
}  // namespace qentropy
