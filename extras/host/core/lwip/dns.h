#pragma once

#include "err.h"

typedef struct {
  uint32_t addr;
} ip4_addr_t;

typedef struct {
  ip4_addr_t ip4;
} ip_addr_t;

#define ip_2_ip4(address) (&(address)->ip4)
#define LWIP_DNS_ADDRTYPE_IPV4 0

typedef void (*dns_found_callback)(const char* name, const ip_addr_t* address, void* argument);

err_t dns_gethostbyname_addrtype(const char* name, ip_addr_t* address, dns_found_callback found,
                                 void* argument, uint8_t type);
