// QEntropyClass: refills from the local source and the servers.
#include "../platform/Board.h"
#include "../support/Wipe.h"
#include "Device.h"
#include "QEntropyClass.h"

namespace qentropy {

using detail::Device;
using detail::Lock;
namespace board = detail::board;

namespace {

Status readSource(Device& device, size_t size) {
  detail::Secret<Source::PacketSize> packet;
  Status status;
  for (size_t done = 0; status.ok() && done < size; done += packet.size()) {
    status = device.source.read(packet.bytes);
    if (status.ok()) {
      status = device.reservoir.add(detail::Origin::LocalSource, packet.bytes, packet.size(),
                                    device.source.bitsPerPacket());
    }
  }
  return status;
}

Status poll(Device& device) {
  const Status status = device.servers.poll(board::now());
  return status.ok() ? device.sourceResult : status;
}

Status start(Device& device, size_t size) {
  const bool local = device.source.attached();
  device.sourceResult = local ? readSource(device, size) : Status::Ok;
  if (device.servers.empty()) {
    return local && device.whyNoServer == Status::NoServer ? device.sourceResult
                                                           : device.whyNoServer;
  }
  const Status ready = device.reservoir.checkReady();
  if (!ready.ok()) return ready;
  device.servers.start(static_cast<uint16_t>(size), board::now());
  return poll(device);
}

// Returns the callback, which the caller runs once it has let go of the lock.
Device::Handler finish(Device& device, Status result) {
  device.reservoir.recordRefill(result, device.servers.lastServer(), device.servers.lastGroup());
  if (result.ok()) {
    device.schedule.succeeded(board::now(), device.reservoir.drawnBytes(), device.noise());
  } else {
    device.schedule.failed(board::now(), device.servers.retryAfterSeconds(), device.noise());
  }
  return device.onRefill;
}

}  // namespace

Status QEntropyClass::addSource(Source& source, uint8_t bitsPerByte) {
  if (bitsPerByte < 1 || bitsPerByte > 8) return Status::BadArgument;
  Device& device = Device::instance();
  const Lock lock(device.network);
  if (!device.reservoir.started()) return device.reservoir.checkReady();
  device.source = detail::SourceMonitor(source, bitsPerByte);
  return readSource(device, (detail::Pool::ReadyBits + bitsPerByte - 1) / bitsPerByte);
}

Status QEntropyClass::refill(size_t size) {
  if (!detail::Refill::allows(size)) return Status::BadSize;
  Device& device = Device::instance();
  Handler callback = nullptr;
  Status status;
  {
    const Lock lock(device.network);
    if (!device.reservoir.started()) return device.reservoir.checkReady();
    for (status = start(device, size); status == Status::Pending; status = poll(device)) {
      board::pause();
    }
    callback = finish(device, status);
  }
  if (callback != nullptr) callback(status);
  return status;
}

void QEntropyClass::loop() {
  Device& device = Device::instance();
  Handler callback = nullptr;
  Status status = Status::Pending;
  {
    const Lock lock(device.network, Lock::IfFree);
    if (!lock.held() || !device.reservoir.started()) return;
    if (device.servers.busy()) {
      status = poll(device);
    } else if (device.schedule.due(board::now(), device.reservoir.drawnBytes())) {
      status = start(device, device.backgroundSize);
    }
    if (status != Status::Pending) callback = finish(device, status);
  }
  if (callback != nullptr) callback(status);
}

void QEntropyClass::disconnect() {
  Device& device = Device::instance();
  const Lock lock(device.network);
  device.servers.stop();
}

}  // namespace qentropy
