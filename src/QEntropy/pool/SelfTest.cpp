#include <string.h>

#include "Pool.h"

namespace qentropy {
namespace detail {

bool Pool::selfTest() {
  // RFC 7693, appendix B.
  static const uint8_t Abc[] = {0x50, 0x8C, 0x5E, 0x8C, 0x32, 0x7C, 0x14, 0xE2, 0xE1, 0xA7, 0x2B,
                                0xA3, 0x4E, 0xEB, 0x45, 0x2F, 0x37, 0x45, 0x8B, 0x20, 0x9E, 0xD6,
                                0x3A, 0x29, 0x4D, 0x99, 0x9B, 0x4C, 0x86, 0x67, 0x59, 0x82};
  // From test/device/pool_model.py. It depends on two reseeds and a change of key.
  static const uint8_t Output[] = {0xBE, 0xBC, 0xA2, 0x2D, 0xCD, 0x35, 0x09, 0x60,
                                   0x77, 0x28, 0xC0, 0xEE, 0x87, 0x86, 0x5B, 0xBC};

  uint8_t bytes[BlockSize];
  Blake2s hash;
  hash.start();
  hash.update("abc", 3);
  hash.finish(bytes);
  if (memcmp(bytes, Abc, sizeof Abc) != 0) return false;

  Pool pool{};
  pool.add(Origin::Sketch, "abc", 3, 0);
  pool.draw(bytes, sizeof bytes);
  pool.add(Origin::Mixed, Abc, sizeof Abc, 0);
  pool.draw(bytes, sizeof bytes);
  pool.draw(bytes, sizeof Output);
  return memcmp(bytes, Output, sizeof Output) == 0;
}

}  // namespace detail
}  // namespace qentropy
