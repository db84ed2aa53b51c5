// Preloaded into one test process: an operating system whose random pool gives only sevens.

#include <stddef.h>
#include <string.h>
#include <sys/types.h>

int getentropy(void* buffer, size_t length) {
  memset(buffer, 7, length);
  return 0;
}

ssize_t getrandom(void* buffer, size_t length, unsigned flags) {
  (void)flags;
  memset(buffer, 7, length);
  return (ssize_t)length;
}
