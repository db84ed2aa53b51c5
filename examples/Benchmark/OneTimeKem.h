// The one-time KEM of Xu, "Optimizing post-quantum TLS on embedded clients": ML-KEM-512 without the
// re-encryption that checks the server's ciphertext. The server sees no difference.
//
// Do not copy this into a product. FIPS 203 requires that check, and the proofs that a handshake
// can do without it are for TLS, which ends at the first record that it cannot decrypt. DTLS goes
// on.
//
// It takes the place of wolfSSL's function only in a program that is linked with
// -Wl,--wrap=wc_MlKemKey_Decapsulate.
#pragma once

bool oneTimeKemIsLinked();

// In a program that is so linked, it is in use until this says otherwise.
void useOneTimeKem(bool use);
