// A stand-in for libQuantis with its ABI. Tests set the fake_ variables to make it fail.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

enum { PCI = 1, USB = 2 };
enum { RANDOM, STUCK, NO_HARDWARE };

int fake_pci_count = 1;
int fake_usb_count = 1;
int fake_modules = 1;  // or an error code
int fake_open_error = 0;
int fake_read_error = 0;
int fake_read_limit = 0;   // the most that one read gives, if not 0
int fake_read_excess = 0;  // added to the count that a read reports
int fake_empty_reads = 0;  // so many reads scribble on the buffer and give 0
int fake_rate = 0;         // bytes a second, if not 0
int fake_output = RANDOM;
int fake_old_sdk = 0;
int fake_open_handles = 0;
int fake_largest_read = 0;
volatile int fake_stalled_type = 0;  // reads of this device type hang
volatile int fake_stalled_open = 0;

// In another process, the units are there only while the file FAKE_QUANTIS_PLUG names is.
int QuantisCount(int type) {
  const char* plug = getenv("FAKE_QUANTIS_PLUG");
  if (plug && access(plug, F_OK) != 0) return 0;
  return type == PCI ? fake_pci_count : fake_usb_count;
}

// The real library crashes on a USB number that is just too high, and cannot query a USB unit
// that is open.
static int usb_is_open = 0;

static int reach(int type, unsigned number) {
  if (number >= (unsigned)QuantisCount(type)) abort();
  return type == USB && usb_is_open ? -107 : 0;
}

int QuantisGetModulesStatus(int type, unsigned number) {
  const int error = reach(type, number);
  return error ? error : fake_modules;
}

const char* QuantisGetSerialNumber(int type, unsigned number) {
  static char serial[32];
  if (reach(type, number)) return "S/N not available";
  snprintf(serial, sizeof serial, "%s-%u", type == PCI ? "P" : "U", number);
  return serial;
}

int QuantisOpen(int type, unsigned number, int** handle) {
  while (fake_stalled_open) usleep(1000);
  const int error = fake_open_error ? fake_open_error : reach(type, number);
  if (error) return error;
  *handle = malloc(sizeof **handle);
  if (*handle == NULL) return -105;
  **handle = type;
  if (type == USB) usb_is_open = 1;
  fake_open_handles++;
  return 0;
}

void QuantisClose(int* handle) {
  if (*handle == USB) usb_is_open = 0;
  fake_open_handles--;
  free(handle);
}

int QuantisReadHandled(const int* handle, unsigned char* buffer, size_t size) {
  static uint32_t state = 0;
  while (fake_stalled_type == *handle) usleep(1000);
  if (fake_read_error) return fake_read_error;
  memset(buffer, 0, size);
  if (fake_empty_reads > 0) {
    fake_empty_reads--;
    return 0;
  }
  if (fake_read_limit && size > (size_t)fake_read_limit) size = (size_t)fake_read_limit;
  if ((int)size > fake_largest_read) fake_largest_read = (int)size;
  if (fake_rate) usleep((useconds_t)(size * 1000000 / (size_t)fake_rate));
  if (fake_output == RANDOM) return (int)getrandom(buffer, size, 0) + fake_read_excess;
  for (size_t i = 0; fake_output == NO_HARDWARE && i < size; i++) {
    state = state * 1103515245U + 12345U;  // the C standard's example rand()
    buffer[i] = (unsigned char)(state >> 16);
  }
  return (int)size;
}

const char* QuantisStrError(int code) {
  const int known = fake_old_sdk ? code >= -9 : code <= -101 && code >= -110;
  return known ? "the library's own words" : NULL;
}
