#include "OneTimeKem.h"

#include <QEntropy/dtls/Wolfssl.h>
#include <QEntropy/support/Wipe.h>
#include <wolfssl/wolfcrypt/wc_mlkem.h>

// The linker sends wolfSSL's calls to the first name, and gives its own function the second.
int decapsulate(MlKemKey* key, byte* secret, const byte* ciphertext,
                word32 size) __asm__("__wrap_wc_MlKemKey_Decapsulate");
__attribute__((weak)) int decapsulateAndCheck(
    MlKemKey* key, byte* secret, const byte* ciphertext,
    word32 size) __asm__("__real_wc_MlKemKey_Decapsulate");

namespace {

bool inUse = true;

// K-PKE.Decrypt (FIPS 203, algorithm 15), which wolfSSL offers only in parts.
void decrypt(const MlKemKey& key, const byte* ciphertext, byte* message) {
  sword16 u[WC_ML_KEM_512_K * MLKEM_N];
  sword16 v[MLKEM_N];
  mlkem_vec_decompress_10(u, ciphertext, WC_ML_KEM_512_K);
  mlkem_decompress_4(v, ciphertext + size_t{WC_ML_KEM_512_POLY_VEC_COMPRESSED_SZ});
  mlkem_decapsulate(key.priv, u, u, v, WC_ML_KEM_512_K);
  mlkem_to_msg(message, u);
  qentropy::detail::wipe(u, sizeof u);
}

}  // namespace

bool oneTimeKemIsLinked() { return &decapsulateAndCheck != nullptr; }

void useOneTimeKem(bool use) { inUse = use; }

// FIPS 203, algorithm 18, as far as line 6: the secret is the first half of G(m' || H(ek)).
int decapsulate(MlKemKey* key, byte* secret, const byte* ciphertext, word32 size) {
  if (!inUse || key->type != WC_ML_KEM_512) {
    return decapsulateAndCheck(key, secret, ciphertext, size);
  }
  if (size != WC_ML_KEM_512_CIPHER_TEXT_SIZE) return BUFFER_E;
  if (!(key->flags & MLKEM_FLAG_PRIV_SET) || !(key->flags & MLKEM_FLAG_H_SET)) return BAD_STATE_E;

  qentropy::detail::Secret<WC_ML_KEM_SYM_SZ> message;
  qentropy::detail::Secret<WC_SHA3_512_DIGEST_SIZE> hash;
  decrypt(*key, ciphertext, message.bytes);
  const int result = mlkem_hash512(&key->hash, message.bytes, WC_ML_KEM_SYM_SZ, key->h,
                                   WC_ML_KEM_SYM_SZ, hash.bytes);
  if (result == 0) memcpy(secret, hash.bytes, WC_ML_KEM_SS_SZ);
  return result;
}
