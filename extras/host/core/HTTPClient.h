#pragma once

#include "WiFiClientSecure.h"

#define HTTPC_ERROR_CONNECTION_REFUSED (-1)
#define HTTPC_ERROR_NO_HTTP_SERVER (-7)

// One GET over TLS, as far as its status code.
class HTTPClient {
 public:
  bool begin(WiFiClientSecure& client, const String& host, uint16_t port, const String& path = "/",
             bool = false) {
    client_ = &client;
    host_ = host;
    port_ = port;
    path_ = path;
    return true;
  }

  int GET() {
    if (!client_->connect(host_.c_str(), port_)) return HTTPC_ERROR_CONNECTION_REFUSED;
    client_->printf("GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path_.c_str(), host_.c_str());
    client_->setTimeout(5000);
    const String line = client_->readStringUntil('\n');
    const char* code = strchr(line.c_str(), ' ');
    return code == nullptr ? HTTPC_ERROR_NO_HTTP_SERVER
                           : static_cast<int>(strtol(code, nullptr, 10));
  }

  void end() { client_->stop(); }

 private:
  WiFiClientSecure* client_ = nullptr;
  String host_;
  String path_;
  uint16_t port_ = 0;
};
