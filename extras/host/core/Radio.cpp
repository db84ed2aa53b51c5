// Wi-Fi, and the hardware generator that depends on it.
#include <sys/random.h>

#include <atomic>

#include "WiFi.h"
#include "esp_random.h"
#include "esp_wifi.h"
#include "lwip/netif.h"

WiFiClass WiFi;
netif* netif_default = nullptr;

namespace {

std::atomic<wifi_mode_t> chosenMode(WIFI_OFF);
std::atomic<bool> radioOn(false);
std::atomic<bool> connected(false);
std::atomic<uint32_t> weakState(0);
netif station = {1};

}  // namespace

wl_status_t WiFiClass::begin(const char*, const char*) {
  mode(WIFI_STA);
  connected = true;
  return status();
}

bool WiFiClass::disconnect(bool radioOff) {
  connected = false;
  return !radioOff || mode(WIFI_OFF);
}

bool WiFiClass::mode(wifi_mode_t mode) {
  chosenMode = mode;
  if (mode == WIFI_OFF) return esp_wifi_stop() == ESP_OK;
  radioOn = true;
  netif_default = &station;
  return true;
}

wifi_mode_t WiFiClass::getMode() { return chosenMode; }

wl_status_t WiFiClass::status() { return connected ? WL_CONNECTED : WL_DISCONNECTED; }

bool WiFiClass::everStarted() { return netif_default != nullptr; }

esp_err_t esp_wifi_stop() {
  radioOn = false;
  connected = false;
  return ESP_OK;
}

esp_err_t esp_wifi_get_max_tx_power(int8_t* power) {
  *power = 80;
  return radioOn ? ESP_OK : ESP_ERR_WIFI_NOT_STARTED;
}

void esp_fill_random(void* out, size_t size) {
  static const bool broken = getenv("QENTROPY_HOST_WEAK_TRNG") != nullptr;
  auto* bytes = static_cast<uint8_t*>(out);
  for (size_t i = 0; i < size; i++) bytes[i] = weakState.fetch_add(0x9E3779B9) >> 24;
  if (radioOn && !broken && getrandom(out, size, 0) != static_cast<ssize_t>(size)) abort();
}
