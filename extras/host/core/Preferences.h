#pragma once

#include "nvs.h"

class Preferences {
 public:
  ~Preferences() { end(); }

  bool begin(const char* name, bool readOnly = false) {
    if (open_) return false;
    open_ = nvs_open(name, readOnly ? NVS_READONLY : NVS_READWRITE, &handle_) == ESP_OK;
    return open_;
  }

  void end() {
    if (open_) nvs_close(handle_);
    open_ = false;
  }

  size_t putBytes(const char* key, const void* data, size_t size) {
    return open_ && size > 0 && nvs_set_blob(handle_, key, data, size) == ESP_OK ? size : 0;
  }

  size_t getBytes(const char* key, void* out, size_t size) {
    return open_ && nvs_get_blob(handle_, key, out, &size) == ESP_OK ? size : 0;
  }

 private:
  nvs_handle_t handle_ = 0;
  bool open_ = false;
};
