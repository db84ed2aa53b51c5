// A client of the local socket of `qeaas serve`.
#ifndef QEAAS_DIRECT_H
#define QEAAS_DIRECT_H

#include <stddef.h>

#define QEAAS_MAX_REQUEST 65536

// The values are also the provider's reason codes in OpenSSL's error queue.
typedef enum {
  QEAAS_OK = 0,
  QEAAS_NO_SERVER,
  QEAAS_UNAVAILABLE,
  QEAAS_BAD_REPLY,
} qeaas_result;

// Fills `out` with up to QEAAS_MAX_REQUEST direct bytes, or with zeros on failure. After
// QEAAS_NO_SERVER, errno says why. It keeps no state, so threads and forks never share bytes.
qeaas_result qeaas_read_direct(const char* socket_path, unsigned char* out, size_t length);

#endif
