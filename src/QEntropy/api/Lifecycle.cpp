// QEntropyClass: starting, stopping and settings.
#include "../support/Wipe.h"
#include "Device.h"
#include "QEntropyClass.h"

qentropy::QEntropyClass QEntropy;

namespace qentropy {

using detail::Device;
using detail::Lock;
using detail::Settings;

namespace {

Status start(Device& device, const uint8_t* firstSecret) {
  device.servers.clear();
  device.schedule.restart();
  device.whyNoServer = Status::NoServer;
  const Status pool = device.reservoir.start(firstSecret);
  const Status wolfssl = Device::shareWithWolfssl();
  if (!wolfssl.ok()) device.whyNoServer = wolfssl;
  return pool.ok() ? wolfssl : pool;
}

// A change to what the handshake uses must not leave an older connection in use.
template <typename T>
Status change(T Settings::*setting, T value, bool valid = true) {
  if (!valid) return Status::BadArgument;
  Device& device = Device::instance();
  const Lock lock(device.network);
  if (device.settings.*setting != value) device.servers.stop();
  device.settings.*setting = value;
  return Status::Ok;
}

}  // namespace

Status QEntropyClass::begin() {
  Device& device = Device::instance();
  const Lock lock(device.network);
  return start(device, nullptr);
}

Status QEntropyClass::begin(const char* credentials) {
  detail::Credentials parsed;
  Status status = parseCredentials(credentials, parsed);
  detail::Secret<detail::SeedSize> secret;
  const bool hasSecret = parsed.seed.decode(secret.bytes, secret.size());
  if (!hasSecret && !parsed.seed.empty()) status = Status::CredentialsMalformed;

  Device& device = Device::instance();
  const Lock lock(device.network);
  const Status started = start(device, hasSecret ? secret.bytes : nullptr);
  if (!started.ok()) return started;
  if (status.ok()) status = device.servers.add(parsed);
  if (!status.ok()) device.whyNoServer = status;
  return status;
}

Status QEntropyClass::addServer(const char* credentials) {
  Device& device = Device::instance();
  const Lock lock(device.network);
  if (!device.reservoir.started()) return device.reservoir.checkReady();
  detail::Credentials parsed;
  const Status status = parseCredentials(credentials, parsed);
  return status.ok() ? device.servers.add(parsed) : status;
}

void QEntropyClass::end() {
  Device& device = Device::instance();
  const Lock lock(device.network);
  device.servers.clear();
  device.source = detail::SourceMonitor();
  device.reservoir.stop();
}

void QEntropyClass::onRefill(Handler handler) {
  Device& device = Device::instance();
  const Lock lock(device.network);
  device.onRefill = handler;
}

Status QEntropyClass::setRefillPolicy(uint32_t intervalMs, uint32_t bytesDrawn, size_t size) {
  if (!detail::Refill::allows(size)) return Status::BadSize;
  Device& device = Device::instance();
  const Lock lock(device.network);
  device.schedule.setPolicy(intervalMs, bytesDrawn);
  device.backgroundSize = static_cast<uint16_t>(size);
  return Status::Ok;
}

void QEntropyClass::requireDirect(uint32_t maxAgeMs) {
  Device& device = Device::instance();
  const Lock lock(device.network);
  change(&Settings::directOnly, maxAgeMs > 0);
  device.schedule.setFreshness(maxAgeMs);
  device.reservoir.requireDirect(maxAgeMs);
  if (!ready()) device.schedule.owe();
}

void QEntropyClass::setServerPolicy(ServerPolicy policy) {
  change(&Settings::serverPolicy, policy);
}

void QEntropyClass::keepConnection(bool keep) { change(&Settings::keepConnection, keep); }

Status QEntropyClass::setGroup(Group group) {
  const bool known =
      group == Group::MlKem512 || group == Group::MlKem768 || group == Group::X25519MlKem768;
  change(&Settings::group, group, known);
  return change(&Settings::groupChosen, true, known);
}

Status QEntropyClass::setTimeout(uint32_t ms) { return change(&Settings::timeoutMs, ms, ms > 0); }

Status QEntropyClass::setRetransmitTimeout(uint32_t ms) {
  return change(&Settings::retransmitMs, ms,
                ms >= Settings::MinRetransmitMs && ms <= Settings::MaxRetransmitMs);
}

Status QEntropyClass::setMtu(size_t bytes) {
  return change(&Settings::mtu, static_cast<uint16_t>(bytes),
                bytes >= Settings::MinMtu && bytes <= Settings::MaxMtu);
}

void QEntropyClass::setTransport(UDP& udp) {
  Device& device = Device::instance();
  const Lock lock(device.network);
  device.servers.stop();
  device.link.setTransport(udp);
}

void QEntropyClass::setStorage(Storage* storage) {
  Device::instance().reservoir.setStorage(storage);
}

}  // namespace qentropy
