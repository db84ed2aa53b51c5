// WiFiUDP with the buffers and the copying of the real core's, but with the host in lwIP's place.
#include <WiFi.h>

#include "Host.h"

namespace {

void release(std::vector<uint8_t>& buffer) {
  free(buffer.memory);
  buffer = {};
}

uint8_t* allocate(size_t size) {
  void* memory = malloc(size);
  if (memory == nullptr) abort();
  return static_cast<uint8_t*>(memory);
}

}  // namespace

bool IPAddress::fromString(const char* text) {
  for (int i = 0; i < 4; i++) {
    char* end = nullptr;
    bytes_[i] = strtoul(text, &end, 10);
    if (end == text || *end != (i < 3 ? '.' : '\0')) return false;
    text = end + 1;
  }
  return true;
}

uint8_t WiFiUDP::begin(IPAddress, uint16_t) {
  stop();
  out_.memory = allocate(MaxPacketSize);
  rv32::tell(rv32::Call::Open, 0);
  return 1;
}

void WiFiUDP::stop() {
  release(out_);
  release(in_);
}

// The host sends every datagram to the one server that it has started, whatever the address.
int WiFiUDP::beginPacket(IPAddress address, uint16_t port) {
  remote_ = address;
  remotePort_ = port;
  out_.last = 0;
  return out_.memory != nullptr;
}

int WiFiUDP::beginPacket(const char*, uint16_t) { return 0; }

size_t WiFiUDP::write(uint8_t byte) {
  if (out_.last == MaxPacketSize) abort();
  out_.memory[out_.last++] = byte;
  return 1;
}

size_t WiFiUDP::write(const uint8_t* data, size_t size) {
  for (size_t i = 0; i < size; i++) write(data[i]);
  return size;
}

int WiFiUDP::endPacket() {
  rv32::tell(rv32::Call::Send, 0, out_.memory, out_.last);
  return 1;
}

int WiFiUDP::parsePacket() {
  if (!in_.empty()) return 0;
  uint8_t* scratch = allocate(MaxPacketSize);
  const size_t size = rv32::ask(rv32::Call::Receive, 0, scratch, MaxPacketSize);
  if (size > 0) {
    in_.memory = allocate(size);
    in_.last = size;
    memcpy(in_.memory, scratch, size);
  }
  free(scratch);
  return available();
}

int WiFiUDP::read() {
  uint8_t byte = 0;
  return read(&byte, 1) == 1 ? byte : -1;
}

int WiFiUDP::read(unsigned char* out, size_t capacity) {
  const size_t count = std::min(capacity, in_.size());
  if (count > 0) memcpy(out, in_.memory + in_.first, count);
  in_.first += count;
  if (in_.empty()) release(in_);
  return static_cast<int>(count);
}
