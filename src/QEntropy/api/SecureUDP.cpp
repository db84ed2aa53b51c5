#include "SecureUDP.h"

#include "Device.h"

namespace qentropy {

SecureUDP::SecureUDP(const char* credentials)
    : credentials_(credentials), channel_(detail::Device::instance(), link_) {}

SecureUDP::SecureUDP(const char* credentials, UDP& transport) : SecureUDP(credentials) {
  link_.setTransport(transport);
}

int SecureUDP::read() {
  uint8_t byte = 0;
  return channel_.read(&byte, 1) == 1 ? byte : -1;
}

int SecureUDP::read(char* out, size_t capacity) {
  return channel_.read(reinterpret_cast<unsigned char*>(out), capacity);
}

}  // namespace qentropy
