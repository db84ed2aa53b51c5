// The reference: stock wolfSSL called as its examples call it. It makes a verified ML-KEM-512 and
// ML-DSA-44 connection and one request. Setting 0 is the CA's certificate, and 1 the server's name.
#include <WiFi.h>
#include <esp_random.h>
#include <wolfssl.h>

#include "Host.h"
#include "Meter.h"

namespace {

WiFiUDP udp;
WOLFSSL_CTX* context = nullptr;
WOLFSSL* ssl = nullptr;
uint8_t ca[8 * 1024];
size_t caSize = 0;
char serverName[64];

int seed(OS_Seed*, byte* out, word32 size) {
  esp_fill_random(out, size);
  return 0;
}

int send(WOLFSSL*, char* data, int size, void*) {
  udp.beginPacket(IPAddress(), 0);
  udp.write(data, size);
  udp.endPacket();
  return size;
}

int receive(WOLFSSL*, char* out, int capacity, void*) {
  for (int waited = 0; udp.parsePacket() == 0; waited++) {
    if (waited == 1000) return WOLFSSL_CBIO_ERR_GENERAL;
    delay(1);
  }
  return udp.read(out, capacity);
}

bool begin() {
  if (wolfSSL_Init() != WOLFSSL_SUCCESS) return false;
  wc_SetSeed_Cb(seed);
  context = wolfSSL_CTX_new(wolfDTLSv1_3_client_method());
  wolfSSL_CTX_SetIOSend(context, send);
  wolfSSL_CTX_SetIORecv(context, receive);
  wolfSSL_CTX_set_verify(context, WOLFSSL_VERIFY_PEER, nullptr);
  return wolfSSL_CTX_load_verify_buffer(context, ca, static_cast<long>(caSize),
                                        WOLFSSL_FILETYPE_ASN1) == WOLFSSL_SUCCESS;
}

bool connect() {
  udp.begin(0);
  ssl = wolfSSL_new(context);
  int group = WOLFSSL_ML_KEM_512;
  return wolfSSL_check_domain_name(ssl, serverName) == WOLFSSL_SUCCESS &&
         wolfSSL_set_groups(ssl, &group, 1) == WOLFSSL_SUCCESS &&
         wolfSSL_UseKeyShare(ssl, group) == WOLFSSL_SUCCESS &&
         wolfSSL_connect(ssl) == WOLFSSL_SUCCESS;
}

// CON GET /entropy/mixed?n=32, answered by 2.05.
bool request() {
  static char get[] = "\x40\x01\x00\x00\267entropy\005mixed\104n=32";
  constexpr int Size = sizeof get - 1;
  get[3]++;
  uint8_t reply[64];
  return wolfSSL_write(ssl, get, Size) == Size && wolfSSL_read(ssl, reply, sizeof reply) > 32 &&
         reply[1] == 0x45;
}

}  // namespace

void setup() {
  caSize = rv32::setting(0, ca, sizeof ca);
  rv32::setting(1, serverName, sizeof serverName);
  rv32::measure("begin", begin);
  rv32::measure("cold_32", [] { return connect() && request(); });
  rv32::measure("warm_32", request);
  wolfSSL_shutdown(ssl);
  wolfSSL_free(ssl);
}
