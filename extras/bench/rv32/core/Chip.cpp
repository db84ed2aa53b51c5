// The ESP32 as far as the library sees it: one task, a radio that is on, and a clock that moves
// only in delay(), so that no count depends on the speed of the host.
#include <WiFi.h>
#include <esp_random.h>
#include <esp_timer.h>
#include <esp_wifi.h>
#include <lwip/dns.h>
#include <lwip/netif.h>
#include <lwip/tcpip.h>
#include <nvs.h>
#include <stdarg.h>
#include <sys/time.h>

#include "Host.h"

HardwareSerial Serial;
WiFiClass WiFi;
EspClass ESP;

namespace {

uint32_t uptimeMs = 0;
uint32_t bootSeconds = 0;
netif station = {true};

// NVS, for the library's two keys, which differ in their last character.
struct Blob {
  uint8_t bytes[64];
  size_t size;
} blobs[2];

Blob& blob(const char* key) { return blobs[key[strlen(key) - 1] & 1]; }

}  // namespace

netif* netif_default = &station;

unsigned long millis() { return uptimeMs; }
unsigned long micros() { return 1000 * uptimeMs; }
int64_t esp_timer_get_time() { return 1000LL * uptimeMs; }
extern "C" uint64_t esp_rtc_get_time_us() { return esp_timer_get_time(); }
void delay(uint32_t ms) { uptimeMs += ms; }

extern "C" int gettimeofday(timeval* now, void*) {
  now->tv_sec = bootSeconds + uptimeMs / 1000;
  now->tv_usec = static_cast<suseconds_t>(uptimeMs % 1000 * 1000);
  return 0;
}

wl_status_t WiFiClass::begin(const char*, const char*) { return status(); }
wl_status_t WiFiClass::status() { return WL_CONNECTED; }
wifi_mode_t WiFiClass::getMode() { return WIFI_STA; }
bool NetworkInterface::started() const { return true; }
esp_err_t esp_wifi_get_max_tx_power(int8_t*) { return ESP_OK; }
void esp_fill_random(void* out, size_t size) { rv32::ask(rv32::Call::Random, size, out, size); }
uint64_t EspClass::getEfuseMac() { return 0x010000000002; }

// The benchmarks name their server by its address.
err_t tcpip_try_callback(void (*)(void*), void*) { abort(); }
err_t dns_gethostbyname_addrtype(const char*, ip_addr_t*, dns_found_callback, void*, uint8_t) {
  abort();
}

SemaphoreHandle_t xSemaphoreCreateRecursiveMutexStatic(StaticSemaphore_t* memory) { return memory; }
BaseType_t xSemaphoreTakeRecursive(SemaphoreHandle_t, TickType_t) { return pdTRUE; }
BaseType_t xSemaphoreGiveRecursive(SemaphoreHandle_t) { return pdTRUE; }

// No benchmark joins or rotates, so only the seeds' namespace is there.
esp_err_t nvs_open(const char* name, nvs_open_mode_t, nvs_handle_t*) {
  return strcmp(name, "qentropy") == 0 ? ESP_OK : ESP_ERR_NVS_NOT_FOUND;
}
esp_err_t nvs_commit(nvs_handle_t) { return ESP_OK; }
void nvs_close(nvs_handle_t) {}

esp_err_t nvs_get_blob(nvs_handle_t, const char* key, void* out, size_t* size) {
  const Blob& stored = blob(key);
  if (stored.size == 0) return ESP_ERR_NVS_NOT_FOUND;
  if (stored.size > *size) return ESP_ERR_NVS_INVALID_LENGTH;
  *size = stored.size;
  memcpy(out, stored.bytes, stored.size);
  return ESP_OK;
}

esp_err_t nvs_set_blob(nvs_handle_t, const char* key, const void* data, size_t size) {
  Blob& stored = blob(key);
  if (size > sizeof stored.bytes) return ESP_ERR_NVS_INVALID_LENGTH;
  stored.size = size;
  memcpy(stored.bytes, data, size);
  return ESP_OK;
}

size_t HardwareSerial::write(const uint8_t* data, size_t size) {
  rv32::tell(rv32::Call::Print, 0, data, size);
  return size;
}

int HardwareSerial::read() { return -1; }
int HardwareSerial::peek() { return -1; }

size_t Print::printf(const char* format, ...) {  // NOLINT(cert-dcl50-cpp): as the real core has it
  char text[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return write(text);
}

// For virtual destructors. Nothing is made with new.
void operator delete(void*) noexcept { abort(); }  // NOLINT(cert-dcl54-cpp)

// A program's work is all in setup(). The host's last setting is the date.
int main() {
  rv32::setting(UINT32_MAX, &bootSeconds, sizeof bootSeconds);
  setup();
  _Exit(0);
}
