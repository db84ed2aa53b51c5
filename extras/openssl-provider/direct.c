#include "direct.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

// Protocol 1; the server's side is qeaas/entropy/local.py.
enum { VERSION = 1, GET_DIRECT = 1, REPLY_OK = 0, REPLY_UNAVAILABLE = 1, HEADER_SIZE = 6 };

static const struct timeval kTimeout = {.tv_sec = 5};

static int connect_to(int fd, const char* path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length = strlen(path);
  if (length >= sizeof address.sun_path) {
    errno = ENAMETOOLONG;
    return 0;
  }
  memcpy(address.sun_path, path, length + 1);
  if (setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &kTimeout, sizeof kTimeout) != 0) return 0;
  if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &kTimeout, sizeof kTimeout) != 0) return 0;
  while (connect(fd, (const struct sockaddr*)&address, sizeof address) != 0) {
    if (errno != EINTR) return 0;
  }
  return 1;
}

static int receive_all(int fd, unsigned char* out, size_t length) {
  while (length > 0) {
    const ssize_t count = recv(fd, out, length, 0);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return 0;
    out += count;
    length -= (size_t)count;
  }
  return 1;
}

static qeaas_result exchange(int fd, unsigned char* out, size_t length) {
  const uint32_t number = htonl((uint32_t)length);
  unsigned char header[HEADER_SIZE] = {VERSION, GET_DIRECT};
  memcpy(header + 2, &number, sizeof number);
  if (send(fd, header, sizeof header, MSG_NOSIGNAL) != HEADER_SIZE) return QEAAS_NO_SERVER;

  if (!receive_all(fd, header, sizeof header) || header[0] != VERSION) return QEAAS_BAD_REPLY;
  if (header[1] == REPLY_UNAVAILABLE) return QEAAS_UNAVAILABLE;
  if (header[1] != REPLY_OK) return QEAAS_BAD_REPLY;
  if (memcmp(header + 2, &number, sizeof number) != 0) return QEAAS_BAD_REPLY;
  return receive_all(fd, out, length) ? QEAAS_OK : QEAAS_BAD_REPLY;
}

qeaas_result qeaas_read_direct(const char* socket_path, unsigned char* out, size_t length) {
  if (length == 0) return QEAAS_OK;
  qeaas_result result = QEAAS_NO_SERVER;
  const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (fd >= 0) {
    if (connect_to(fd, socket_path)) result = exchange(fd, out, length);
    const int cause = errno;
    close(fd);
    errno = cause;
  }
  if (result != QEAAS_OK) memset(out, 0, length);
  return result;
}
