// wolfSSL's headers, and its process-wide state.
#pragma once

#include <wolfssl.h>  // first: this name is how the Arduino builder finds the library

#include <wolfssl/error-ssl.h>
#include <wolfssl/wolfcrypt/error-crypt.h>

#include "../Status.h"

// These exist only with our flags. If the IDE reuses a wolfSSL that it compiled without them, weak
// references let the sketch link, and startWolfssl() then says what to do.
#pragma weak wc_SetSeed_Cb
#pragma weak wolfSSL_dtls_set_mtu
#pragma weak wolfSSL_export_keying_material

namespace qentropy {
namespace detail {

// wolfSSL on Arduino does AES in software, with tables and at four times this suite's cost.
constexpr char CipherSuite[] = "TLS13-CHACHA20-POLY1305-SHA256";

// Starts wolfSSL, once, and checks that it was compiled with the same flags as we were.
Status startWolfssl();
// Also looks for the calls that only DTLS needs, which links them.
Status startWolfsslForDtls();

// With our flags, every random byte of wolfSSL's comes straight from `seed`. Without this call, it
// would come from libc's random().
void seedWolfsslFrom(wc_RngSeed_Cb seed);

// wolfSSL_dtls_got_timeout() and wolfSSL_free(), each with a fault worked around.
void retransmitNow(WOLFSSL* ssl);
void freeConnection(WOLFSSL* ssl);

// wolfSSL acknowledges part of a flight only once, and if that is lost it has nothing to repeat.
void acknowledgeNow(WOLFSSL* ssl);

// Offers the cipher suite 0xFF, `number` too; false for lack of memory.
bool offerPrivateSuite(WOLFSSL* ssl, uint8_t number);

// Whether the server has proved itself and our Finished has gone out.
bool finishedSent(const WOLFSSL* ssl);

// Whether the handshake used the group's key exchange, and the enrolled key if and only if asked.
bool negotiatedAsAsked(const WOLFSSL* ssl, uint16_t group, bool preSharedKey);

// Whether the server asked for a certificate. It may then refuse us after our Finished.
bool certificateRequested(const WOLFSSL* ssl);

// Whether the server answered our first hello with a HelloRetryRequest.
bool retryRequested(const WOLFSSL* ssl);

// Whether the last datagram has records that wolfSSL has not yet given us.
bool inputLeft(const WOLFSSL* ssl);

// wolfSSL_write() and wolfSSL_read(), without their wait for the ACK of Finished.
int writeAfterFinished(WOLFSSL* ssl, const uint8_t* data, int size);
int readAfterFinished(WOLFSSL* ssl, uint8_t* out, int capacity);

}  // namespace detail
}  // namespace qentropy
