// TLS through the installed mbedTLS, seeded as the real class seeds it. All is in the header, so
// that only a sketch that includes it needs mbedTLS.
#pragma once

#include <mbedtls/ctr_drbg.h>
#include <mbedtls/entropy.h>
#include <mbedtls/net_sockets.h>
#include <mbedtls/ssl.h>

#include <memory>

#include "WiFi.h"

class WiFiClientSecure : public Stream {
 public:
  void setCACert(const char* pem) { ca_ = pem; }

  int connect(const char* host, uint16_t port) {
    next_ = -1;
    session_.reset(new Session);
    if (WiFi.status() != WL_CONNECTED || !session_->connect(host, port, ca_)) stop();
    return session_ != nullptr;
  }

  void stop() { session_.reset(); }
  uint8_t connected() { return peek() >= 0 || session_ != nullptr; }

  size_t write(uint8_t byte) override { return write(&byte, 1); }
  size_t write(const uint8_t* data, size_t size) override {
    return session_ == nullptr ? 0 : max(0, mbedtls_ssl_write(&session_->ssl, data, size));
  }
  using Print::write;

  int available() override { return peek() >= 0; }

  int read() override {
    const int c = peek();
    next_ = -1;
    return c;
  }

  int peek() override {
    if (next_ >= 0 || session_ == nullptr) return next_;
    uint8_t byte = 0;
    const int result = mbedtls_ssl_read(&session_->ssl, &byte, 1);
    if (result == 1) {
      next_ = byte;
    } else if (result != MBEDTLS_ERR_SSL_WANT_READ) {
      stop();
    }
    return next_;
  }

 private:
  struct Session {
    Session() {
      mbedtls_net_init(&socket);
      mbedtls_entropy_init(&entropy);
      mbedtls_ctr_drbg_init(&generator);
      mbedtls_x509_crt_init(&roots);
      mbedtls_ssl_config_init(&config);
      mbedtls_ssl_init(&ssl);
    }

    ~Session() {
      mbedtls_ssl_free(&ssl);
      mbedtls_ssl_config_free(&config);
      mbedtls_x509_crt_free(&roots);
      mbedtls_ctr_drbg_free(&generator);
      mbedtls_entropy_free(&entropy);
      mbedtls_net_free(&socket);
    }

    // The real cores build mbedTLS without MBEDTLS_HAVE_TIME_DATE.
    static int ignoreDates(void*, mbedtls_x509_crt*, int, uint32_t* faults) {
      *faults &= ~(MBEDTLS_X509_BADCERT_FUTURE | MBEDTLS_X509_BADCERT_EXPIRED);
      return 0;
    }

    // Each of mbedTLS's calls returns zero for success.
    bool connect(const char* host, uint16_t port, const char* ca) {
      mbedtls_ssl_conf_rng(&config, mbedtls_ctr_drbg_random, &generator);
      mbedtls_ssl_conf_ca_chain(&config, &roots, nullptr);
      mbedtls_ssl_conf_verify(&config, ignoreDates, nullptr);
      mbedtls_ssl_set_bio(&ssl, &socket, mbedtls_net_send, mbedtls_net_recv, nullptr);
      return !mbedtls_x509_crt_parse(&roots, reinterpret_cast<const uint8_t*>(ca),
                                     strlen(ca) + 1) &&
             !mbedtls_ctr_drbg_seed(&generator, mbedtls_entropy_func, &entropy, nullptr, 0) &&
             !mbedtls_ssl_config_defaults(&config, MBEDTLS_SSL_IS_CLIENT,
                                          MBEDTLS_SSL_TRANSPORT_STREAM,
                                          MBEDTLS_SSL_PRESET_DEFAULT) &&
             !mbedtls_ssl_setup(&ssl, &config) && !mbedtls_ssl_set_hostname(&ssl, host) &&
             !mbedtls_net_connect(&socket, host, std::to_string(port).c_str(),
                                  MBEDTLS_NET_PROTO_TCP) &&
             !mbedtls_ssl_handshake(&ssl) && !mbedtls_net_set_nonblock(&socket);
    }

    mbedtls_net_context socket;
    mbedtls_entropy_context entropy;
    mbedtls_ctr_drbg_context generator;
    mbedtls_x509_crt roots;
    mbedtls_ssl_config config;
    mbedtls_ssl_context ssl;
  };

  std::unique_ptr<Session> session_;
  const char* ca_ = "";
  int next_ = -1;
};
