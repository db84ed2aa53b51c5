// QEntropyClass: refills from the local source and the servers.
#include "../platform/Board.h"
#include "../support/Wipe.h"
#include "Device.h"
#include "QEntropyClass.h"

namespace qentropy {

using detail::Device;
using detail::Lock;
using detail::Pace;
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

Status start(Device& device, size_t size, Pace pace) {
  const bool local = device.source.attached();
  device.sourceResult = local ? readSource(device, size) : Status::Ok;
  if (device.servers.empty()) {
    return local && device.whyNoServer == Status::NoServer ? device.sourceResult
                                                           : device.whyNoServer;
  }
  const Status ready = device.reservoir.checkReady();
  if (!ready.ok()) return ready;
  device.servers.start(static_cast<uint16_t>(size), pace, board::now());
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
  const Status status =
      readSource(device, (detail::Pool::ReadyBits + bitsPerByte - 1) / bitsPerByte);
  device.reservoir.checkReady();  // so that the seeds get it, even if nothing is drawn
  return status;
}

Status QEntropyClass::refill(size_t size) {
  if (!detail::Refill::allows(size)) return Status::BadSize;
  Device& device = Device::instance();
  Handler callback = nullptr;
  Status status;
  {
    const Lock lock(device.network);
    if (!device.reservoir.started()) return device.reservoir.checkReady();
    for (status = start(device, size, Pace::Blocking); status == Status::Pending;
         status = poll(device)) {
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
      const size_t least = device.settings.directOnly ? detail::Pool::ReadyBits / 8 : 1;
      const size_t size = device.backgroundSize > least ? device.backgroundSize : least;
      status = start(device, size, Pace::Background);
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
