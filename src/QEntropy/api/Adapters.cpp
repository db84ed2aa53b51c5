#include "Adapters.h"

#include "../dtls/Wolfssl.h"
#include "QEntropyClass.h"

namespace qentropy {

int mbedtlsRandom(void*, unsigned char* out, size_t size) {
  constexpr int MbedtlsErrEntropySourceFailed = -0x003C;
  return QEntropy.random(out, size).ok() ? 0 : MbedtlsErrEntropySourceFailed;
}

int wolfsslSeed(OS_Seed*, unsigned char* out, unsigned int size) {
  return QEntropy.random(out, size).ok() ? 0 : RNG_FAILURE_E;
}

BitGenerator::result_type BitGenerator::operator()() const { return QEntropy.random(); }

}  // namespace qentropy
