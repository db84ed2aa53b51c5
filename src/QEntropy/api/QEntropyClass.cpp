#include "QEntropyClass.h"

#include "../platform/Esp32.h"
#include "Device.h"

qentropy::QEntropyClass QEntropy;

namespace qentropy {
namespace {

using detail::Device;

detail::Core& core() { return Device::instance(); }

}  // namespace

Status QEntropyClass::begin() { return core().begin(); }
Status QEntropyClass::begin(const char* credentials) {
  return core().begin(credentials, Device::servers());
}
Status QEntropyClass::addServer(const char* credentials) {
  return core().addServer(credentials, Device::servers());
}
Status QEntropyClass::addSource(Source& source, uint8_t bitsPerByte) {
  return core().refiller.addSource(source, bitsPerByte);
}
Status QEntropyClass::setAddress(const char* host, uint16_t port) {
  return core().setAddress(host, port, Device::servers());
}
Status QEntropyClass::addAddress(const char* host, uint16_t port) {
  return core().addAddress(host, port, Device::servers());
}
Status QEntropyClass::name(char* text, size_t capacity) {
  return core().name(text, capacity, Device::servers());
}
void QEntropyClass::end() { core().end(); }

bool QEntropyClass::ready() { return core().ready(); }
Status QEntropyClass::fill(void* buffer, size_t length) {
  return core().reservoir.draw(buffer, length);
}
uint32_t QEntropyClass::random() { return core().values.number(); }
long QEntropyClass::random(long bound) { return random<long>(bound); }
long QEntropyClass::random(long low, long bound) { return random<long, long>(low, bound); }
uint64_t QEntropyClass::between(detail::Integer low, detail::Integer bound) {
  return core().values.between(low, bound);
}
float QEntropyClass::randomFloat() { return core().values.fraction(); }
Status QEntropyClass::randomUuid(char* text, size_t capacity) {
  return core().values.uuid(text, capacity);
}
Status QEntropyClass::randomToken(char* text, size_t capacity, const char* alphabet) {
  return core().values.token(text, capacity, alphabet);
}

Status QEntropyClass::addEntropy(const void* data, size_t length, uint32_t bits) {
  return core().addEntropy(data, length, bits);
}
Status QEntropyClass::addChipNoise() { return core().reservoir.addChipNoise(detail::readAdcNoise); }

Status QEntropyClass::prepare(size_t size) { return core().refiller.prepare(size); }
Status QEntropyClass::refill(size_t size) { return core().refiller.refill(size); }
bool QEntropyClass::refillDue() { return core().refiller.due(); }
void QEntropyClass::loop() { core().refiller.loop(); }
void QEntropyClass::disconnect() { core().refiller.disconnect(); }
Statistics QEntropyClass::statistics() { return core().reservoir.statistics(); }

void QEntropyClass::onRefill(Handler handler) { core().refiller.onRefill(handler); }
void QEntropyClass::onFailure(Handler handler) { core().values.onFailure(handler); }

Status QEntropyClass::setRefillPolicy(uint32_t intervalMs, uint32_t bytesDrawn, size_t size) {
  return core().refiller.setPolicy(intervalMs, bytesDrawn, size);
}
void QEntropyClass::requireDirect(uint32_t maxAgeMs) { core().requireDirect(maxAgeMs); }
void QEntropyClass::setServerPolicy(ServerPolicy policy) { core().setServerPolicy(policy); }
void QEntropyClass::keepConnection(bool keep) { core().keepConnection(keep); }
Status QEntropyClass::setGroup(Group group) { return core().setGroup(group); }
Status QEntropyClass::setTimeout(uint32_t ms) { return core().setTimeout(ms); }
Status QEntropyClass::setRetransmitTimeout(uint32_t ms) { return core().setRetransmitTimeout(ms); }
Status QEntropyClass::setMtu(size_t bytes) { return core().setMtu(bytes); }
void QEntropyClass::setStorage(Storage* storage) { core().setStorage(storage); }
void QEntropyClass::setKeyStorage(KeyStorage* storage) { core().setKeyStorage(storage); }

void QEntropyClass::setTransport(UDP& udp) {
  const detail::Lock lock(core().network());
  core().refiller.disconnect();
  Device::link().setTransport(udp);
}

}  // namespace qentropy
