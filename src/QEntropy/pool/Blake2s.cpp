#include "Blake2s.h"

#include <new>

#include "../support/Wipe.h"

#ifdef QENTROPY_WOLFCRYPT_BLAKE2S
#include <wolfssl.h>

#include "WolfcryptBlake2s.h"

namespace {

// wolfCrypt's calls fail only on a null pointer or a bad digest size.
class Backend {
 public:
  Backend() { wc_InitBlake2s(&state_, BLAKE2S_256); }
  void update(const void* data, size_t size) {
    wc_Blake2sUpdate(&state_, static_cast<const byte*>(data), static_cast<word32>(size));
  }
  void finalize(uint8_t* hash, size_t size) {
    wc_Blake2sFinal(&state_, hash, static_cast<word32>(size));
  }

 private:
  ::Blake2s state_;
};

}  // namespace
#else
#include <BLAKE2s.h>

using Backend = BLAKE2s;
#endif

namespace qentropy {
namespace detail {

void Blake2s::start() {
  static_assert(sizeof(Backend) <= sizeof state_, "the hash state does not fit");
  new (state_) Backend;
}

void Blake2s::update(const void* data, size_t size) {
  reinterpret_cast<Backend*>(state_)->update(data, size);
}

void Blake2s::finish(uint8_t hash[HashSize]) {
  reinterpret_cast<Backend*>(state_)->finalize(hash, HashSize);
  wipe(state_, sizeof(Backend));
}

}  // namespace detail
}  // namespace qentropy
