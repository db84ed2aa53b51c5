#pragma once

#include <nvs.h>

#include "../pool/Storage.h"

namespace qentropy {
namespace detail {

// NVS itself, since Preferences cannot tell a missing namespace from a failed read.
class NvsStorage final : public Storage {
 public:
  // The core starts NVS after the global constructors have run.
  static bool started() {
    nvs_handle_t handle = 0;
    const esp_err_t error = nvs_open(name(), NVS_READONLY, &handle);
    if (error == ESP_OK) nvs_close(handle);
    return error != ESP_ERR_NVS_NOT_INITIALIZED;
  }

  Result read(uint8_t slot, uint8_t record[RecordSize]) override {
    nvs_handle_t handle = 0;
    esp_err_t error = nvs_open(name(), NVS_READONLY, &handle);
    if (error != ESP_OK) return error == ESP_ERR_NVS_NOT_FOUND ? Empty : Failed;
    // NVS drops a damaged entry and then says "not found", so a missing key is not Empty.
    size_t size = RecordSize;
    error = nvs_get_blob(handle, key(slot), record, &size);
    nvs_close(handle);
    return error == ESP_OK && size == RecordSize ? Found : Failed;
  }

  bool write(uint8_t slot, const uint8_t record[RecordSize]) override {
    nvs_handle_t handle = 0;
    if (nvs_open(name(), NVS_READWRITE, &handle) != ESP_OK) return false;
    const bool written = nvs_set_blob(handle, key(slot), record, RecordSize) == ESP_OK &&
                         nvs_commit(handle) == ESP_OK;
    nvs_close(handle);
    return written;
  }

 private:
  static const char* name() { return "qentropy"; }
  static const char* key(uint8_t slot) { return slot == 0 ? "seed0" : "seed1"; }
};

}  // namespace detail
}  // namespace qentropy
