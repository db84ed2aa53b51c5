// Wi-Fi.
#include <atomic>
#include <mutex>

#include "HostChip.h"
#include "WiFi.h"
#include "esp_wifi.h"
#include "lwip/netif.h"

WiFiClass WiFi;
netif* netif_default = nullptr;

namespace {

std::atomic<wifi_mode_t> chosenMode(WIFI_OFF);
std::atomic<bool> started(false);
std::mutex driver;
netif station = {false};

void setLink(bool up) { __atomic_store_n(&station.up, up, __ATOMIC_RELAXED); }

}  // namespace

bool host::radioOn() { return started; }

void host::runAsWifiTask(void (*work)()) {
  const std::lock_guard<std::mutex> lock(driver);
  work();
}

wl_status_t WiFiClass::begin(const char*, const char*) {
  mode(WIFI_STA);
  setLink(true);
  return status();
}

bool WiFiClass::disconnect(bool radioOff) {
  setLink(false);
  return !radioOff || mode(WIFI_OFF);
}

bool WiFiClass::mode(wifi_mode_t mode) {
  chosenMode = mode;
  if (mode == WIFI_OFF) return esp_wifi_stop() == ESP_OK;
  started = true;
  netif_default = &station;
  return true;
}

wifi_mode_t WiFiClass::getMode() {
  const std::lock_guard<std::mutex> lock(driver);
  return chosenMode;
}

#if ESP_ARDUINO_VERSION_MAJOR >= 3
bool NetworkInterface::started() const { return this == &WiFi.STA && ::started; }
#else
int WiFiClass::getStatusBits() { return started ? STA_STARTED_BIT : 0; }
#endif

wl_status_t WiFiClass::status() { return netif_is_up(&station) ? WL_CONNECTED : WL_DISCONNECTED; }

bool WiFiClass::everStarted() { return netif_default != nullptr; }

esp_err_t esp_wifi_stop() {
  started = false;
  setLink(false);
  return ESP_OK;
}

esp_err_t esp_wifi_get_max_tx_power(int8_t* power) {
  const std::lock_guard<std::mutex> lock(driver);
  *power = 80;
  return started ? ESP_OK : ESP_ERR_WIFI_NOT_STARTED;
}
