// wolfSSL includes this on the ESP32, and compiles code for sockets that nothing here calls.
#pragma once

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <sys/time.h>
#include <unistd.h>

#define AF_INET 2
#define AF_INET6 10
#define SOCK_DGRAM 2
#define SOL_SOCKET 0xFFF
#define SO_RCVTIMEO 0x1006
#define SO_TYPE 0x1008

typedef uint32_t socklen_t;

struct sockaddr_storage {
  uint16_t ss_family;
};

struct sockaddr_in {
  uint16_t sin_family;
  uint16_t sin_port;
  struct {
    uint32_t s_addr;
  } sin_addr;
};
