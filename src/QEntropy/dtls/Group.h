#pragma once

#include <stdint.h>

namespace qentropy {

// The key exchanges, by their TLS code points. Each includes ML-KEM.
enum class Group : uint16_t {
  MlKem512 = 0x0200,
  MlKem768 = 0x0201,
  X25519MlKem768 = 0x11EC,
};

namespace detail {

inline const char* groupName(Group group) {
  switch (group) {
    case Group::MlKem512:
      return "ML-KEM-512";
    case Group::MlKem768:
      return "ML-KEM-768";
    case Group::X25519MlKem768:
      return "X25519MLKEM768";
  }
  return "unknown";
}

}  // namespace detail
}  // namespace qentropy
