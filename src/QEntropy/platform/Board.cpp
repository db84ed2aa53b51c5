#include "Board.h"

#include <Arduino.h>
#include <WiFi.h>
#include <esp_timer.h>
#include <esp_wifi.h>
#include <nvs.h>
#if ESP_ARDUINO_VERSION_MAJOR >= 3
#include <esp_random.h>
#include <soc/soc_caps.h>
#else
#include <esp_system.h>
#endif

namespace qentropy {
namespace detail {
namespace {

RTC_DATA_ATTR SleepMemory rtcMemory;

// NVS itself, since Preferences cannot tell a missing namespace from a failed read.
class NvsStorage final : public Storage {
 public:
  Result read(uint8_t slot, uint8_t record[RecordSize]) override {
    nvs_handle_t handle = 0;
    esp_err_t error = nvs_open("qentropy", NVS_READONLY, &handle);
    if (error != ESP_OK) return error == ESP_ERR_NVS_NOT_FOUND ? Empty : Failed;
    // NVS drops a damaged entry and then says "not found", so a missing key is not Empty.
    size_t size = RecordSize;
    error = nvs_get_blob(handle, key(slot), record, &size);
    nvs_close(handle);
    return error == ESP_OK && size == RecordSize ? Found : Failed;
  }

  bool write(uint8_t slot, const uint8_t record[RecordSize]) override {
    nvs_handle_t handle = 0;
    if (nvs_open("qentropy", NVS_READWRITE, &handle) != ESP_OK) return false;
    const bool written = nvs_set_blob(handle, key(slot), record, RecordSize) == ESP_OK &&
                         nvs_commit(handle) == ESP_OK;
    nvs_close(handle);
    return written;
  }

 private:
  static const char* key(uint8_t slot) { return slot == 0 ? "seed0" : "seed1"; }
};

NvsStorage nvsStorage;

}  // namespace

Millis board::now() { return static_cast<Millis>(esp_timer_get_time()) / 1000; }

void board::pause() { delay(1); }

bool board::trngTrusted() {
#if ESP_ARDUINO_VERSION_MAJOR >= 3 && !SOC_WIFI_SUPPORTED
  return false;  // any Wi-Fi is on another chip
#else
  // The mode stays set if a sketch calls esp_wifi_stop() itself; the second call fails then.
  int8_t power = 0;
  return WiFi.getMode() != WIFI_OFF && esp_wifi_get_max_tx_power(&power) == ESP_OK;
#endif
}

void board::trng(void* out, size_t size) { esp_fill_random(out, size); }

uint64_t board::chipId() { return ESP.getEfuseMac(); }

Storage& board::storage() { return nvsStorage; }

SleepMemory& board::sleepMemory() { return rtcMemory; }

void board::halt(const char* reason) {
  for (;;) {
    Serial.print("QEntropy halted: ");
    Serial.println(reason);
    delay(5000);  // again and again, for a serial monitor that opens late
  }
}

}  // namespace detail
}  // namespace qentropy
