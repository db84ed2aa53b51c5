#include "NvsStorage.h"

#include <nvs.h>

namespace qentropy {
namespace detail {
namespace {

// Two namespaces, since the first one's absence tells that no seed was ever written.
const char Seeds[] = "qentropy";
const char Keys[] = "qentropy_keys";

const char* slotName(uint8_t slot) { return slot == 0 ? "seed0" : "seed1"; }

struct TagName {
  explicit TagName(uint32_t tag) {
    for (int i = 0; i < 8; i++) text[i] = "0123456789abcdef"[tag >> (28 - 4 * i) & 15];
  }

  char text[9] = {};
};

// `ifNoKey` is the result if the namespace is there and the key is not.
Storage::Result readBlob(const char* space, const char* key, uint8_t* out, size_t expected,
                         Storage::Result ifNoKey) {
  nvs_handle_t handle = 0;
  esp_err_t error = nvs_open(space, NVS_READONLY, &handle);
  if (error != ESP_OK) return error == ESP_ERR_NVS_NOT_FOUND ? Storage::Empty : Storage::Failed;
  size_t size = expected;
  error = nvs_get_blob(handle, key, out, &size);
  nvs_close(handle);
  if (error == ESP_ERR_NVS_NOT_FOUND) return ifNoKey;
  return error == ESP_OK && size == expected ? Storage::Found : Storage::Failed;
}

bool writeBlob(const char* space, const char* key, const uint8_t* data, size_t size) {
  nvs_handle_t handle = 0;
  if (nvs_open(space, NVS_READWRITE, &handle) != ESP_OK) return false;
  const bool written =
      nvs_set_blob(handle, key, data, size) == ESP_OK && nvs_commit(handle) == ESP_OK;
  nvs_close(handle);
  return written;
}

}  // namespace

bool nvsStarted() {
  nvs_handle_t handle = 0;
  const esp_err_t error = nvs_open(Seeds, NVS_READONLY, &handle);
  if (error == ESP_OK) nvs_close(handle);
  return error != ESP_ERR_NVS_NOT_INITIALIZED;
}

// NVS drops a damaged entry and then says "not found", so a missing seed is not Empty.
Storage::Result NvsStorage::read(uint8_t slot, uint8_t record[RecordSize]) {
  return readBlob(Seeds, slotName(slot), record, RecordSize, Failed);
}

bool NvsStorage::write(uint8_t slot, const uint8_t record[RecordSize]) {
  return writeBlob(Seeds, slotName(slot), record, RecordSize);
}

// A key that NVS has dropped is as good as erased.
Storage::Result NvsKeyStorage::read(uint32_t tag, uint8_t record[RecordSize]) {
  return readBlob(Keys, TagName(tag).text, record, RecordSize, Storage::Empty);
}

bool NvsKeyStorage::write(uint32_t tag, const uint8_t record[RecordSize]) {
  return writeBlob(Keys, TagName(tag).text, record, RecordSize);
}

}  // namespace detail
}  // namespace qentropy
