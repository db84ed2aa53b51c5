// Uses wolfSSL's TLS 1.2 and RSA beside QEntropy. It reads a port, then a CA's PEM up to a tilde.

#include <QEntropy.h>
#include <WiFi.h>
#include <lwip/sockets.h>
#include <wolfssl.h>

#include "qentropy_credentials.h"

int connection = -1;

int sendBytes(WOLFSSL*, char* data, int size, void*) {
  return static_cast<int>(send(connection, data, size, 0));
}

int receiveBytes(WOLFSSL*, char* out, int capacity, void*) {
  return static_cast<int>(recv(connection, out, capacity, 0));
}

void setup() {
  WiFi.begin("any");
  configTime(0, 0, "any");
  QEntropy.begin(QENTROPY_CREDENTIALS);

  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  address.sin_port = htons(strtol(Serial.readStringUntil('\n').c_str(), nullptr, 10));
  connection = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(connection, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) abort();

  const String ca = Serial.readStringUntil('~');
  WOLFSSL_CTX* context = wolfSSL_CTX_new(wolfTLSv1_2_client_method());
  wolfSSL_CTX_load_verify_buffer(context, reinterpret_cast<const byte*>(ca.c_str()), ca.length(),
                                 WOLFSSL_FILETYPE_PEM);
  wolfSSL_CTX_SetIOSend(context, sendBytes);
  wolfSSL_CTX_SetIORecv(context, receiveBytes);
  WOLFSSL* ssl = wolfSSL_new(context);
  const int result = wolfSSL_connect(ssl);
  if (result == WOLFSSL_SUCCESS) {
    Serial.printf("%s %s\n", wolfSSL_get_version(ssl), wolfSSL_get_cipher_name(ssl));
  } else {
    Serial.printf("TLS failed with %d\n", wolfSSL_get_error(ssl, result));
  }
  Serial.printf("Refill: %s\n", QEntropy.refill().c_str());
}

void loop() {}
