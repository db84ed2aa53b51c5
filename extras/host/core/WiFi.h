#pragma once

#include "Arduino.h"
#include "WiFiUdp.h"

enum wifi_mode_t { WIFI_OFF, WIFI_STA };
enum wl_status_t { WL_CONNECTED = 3, WL_DISCONNECTED = 6 };

#if ESP_ARDUINO_VERSION_MAJOR >= 3
struct NetworkInterface {
  bool started() const;
};
#else
enum { AP_STARTED_BIT = 1, STA_STARTED_BIT = 8 };
#endif

// The radio. Any network name connects at once.
class WiFiClass {
 public:
#if ESP_ARDUINO_VERSION_MAJOR >= 3
  NetworkInterface STA, AP;
#else
  static int getStatusBits();
#endif

  wl_status_t begin(const char* name, const char* password = nullptr);
  bool disconnect(bool radioOff = false);
  bool mode(wifi_mode_t mode);
  wifi_mode_t getMode();
  wl_status_t status();

 private:
  friend class WiFiUDP;
  bool everStarted();
};

extern WiFiClass WiFi;
