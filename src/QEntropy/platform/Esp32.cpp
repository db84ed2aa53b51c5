#include "Esp32.h"

#include <Arduino.h>
#include <WiFi.h>
#include <bootloader_random.h>
#include <esp_timer.h>
#include <esp_wifi.h>
#include <freertos/FreeRTOS.h>
#include <freertos/semphr.h>
#if ESP_ARDUINO_VERSION_MAJOR >= 3
#include <esp_random.h>
#include <soc/soc_caps.h>
#else
#include <esp_system.h>
#endif

#include "NvsStorage.h"

// Every core has this, in a header that differs by chip and by version.
extern "C" uint64_t esp_rtc_get_time_us();
// Null unless the sketch uses Bluetooth, and zero until it has started.
extern "C" int bluetoothStatus() __asm__("esp_bt_controller_get_status") __attribute__((weak));

namespace qentropy {
namespace detail {
namespace {

RTC_DATA_ATTR SleepState rtcMemory;

class FreeRtosMutex final : public Mutex {
 public:
  FreeRtosMutex() : handle_(xSemaphoreCreateRecursiveMutexStatic(&memory_)) {}

  bool take(bool wait) override {
    return xSemaphoreTakeRecursive(handle_, wait ? portMAX_DELAY : 0) == pdTRUE;
  }

  void give() override { xSemaphoreGiveRecursive(handle_); }

 private:
  StaticSemaphore_t memory_;
  SemaphoreHandle_t handle_;
};

class Esp32 final : public Board {
 public:
  Mutex& mutex(Guard guard) override { return mutexes_[guard]; }

  Millis now() override { return static_cast<Millis>(esp_timer_get_time()) / 1000; }

  // The RTC is slow to read and drifts, so it is read once.
  Millis bootTime() override {
    if (!bootTimeKnown_) {
      const Millis uptime = now();
      const Millis rtc = esp_rtc_get_time_us() / 1000;
      bootTime_ = rtc > uptime ? rtc - uptime : 0;
      bootTimeKnown_ = true;
    }
    return bootTime_;
  }

  void pause() override { delay(1); }

#if ESP_ARDUINO_VERSION_MAJOR >= 3 && !SOC_WIFI_SUPPORTED
  // Any Wi-Fi is on another chip.
  bool radioOn() override { return false; }
  bool radioLastHeardOn() override { return false; }
#else
  // The mode stays set if a sketch calls esp_wifi_stop() itself; the second call fails then.
  bool radioOn() override {
    int8_t power = 0;
    return WiFi.getMode() != WIFI_OFF && esp_wifi_get_max_tx_power(&power) == ESP_OK;
  }

  bool radioLastHeardOn() override {
#if ESP_ARDUINO_VERSION_MAJOR >= 3
    return WiFi.STA.started() || WiFi.AP.started();
#else
    return (WiFiClass::getStatusBits() & (STA_STARTED_BIT | AP_STARTED_BIT)) != 0;
#endif
  }
#endif

  void trng(void* out, size_t size) override { esp_fill_random(out, size); }
  uint64_t chipId() override { return ESP.getEfuseMac(); }

  Storage& storage() override { return storage_; }
  KeyStorage& keyStorage() override { return keyStorage_; }
  bool storageStarted() override { return nvsStarted(); }
  SleepState& sleepState() override { return rtcMemory; }

  void halt(const char* reason) override {
    for (;;) {
      Serial.print("QEntropy halted: ");
      Serial.println(reason);
      delay(5000);  // again and again, for a serial monitor that opens late
    }
  }

 private:
  FreeRtosMutex mutexes_[GuardCount];
  NvsStorage storage_;
  NvsKeyStorage keyStorage_;
  Millis bootTime_ = 0;
  bool bootTimeKnown_ = false;
};

}  // namespace

Board& esp32() {
  static Esp32 board;
  return board;
}

bool readAdcNoise(void* out, size_t size) {
  if (bluetoothStatus != nullptr && bluetoothStatus() != 0) return false;
  bootloader_random_enable();
  for (size_t i = 0; i < size; i++) {
    delayMicroseconds(50);  // the ADC feeds the generator more slowly than the radio does
    esp_fill_random(static_cast<uint8_t*>(out) + i, 1);
  }
  bootloader_random_disable();
  return true;
}

}  // namespace detail
}  // namespace qentropy
