// NVS as a folder: one folder for each namespace in it, and one file for each key.
#define _FILE_OFFSET_BITS 64  // NOLINT: a 32-bit stat() fails on a large file system

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>
#include <string>

#include "nvs_flash.h"

namespace {

constexpr size_t MaxNameLength = 15;

struct Namespace {
  std::string folder;
  bool writable;
};

std::atomic<bool> initialised(false);
std::mutex mutex;
std::map<nvs_handle_t, Namespace> opened;
nvs_handle_t lastHandle = 0;

esp_err_t lastError() { return errno == ENOENT ? ESP_ERR_NVS_NOT_FOUND : ESP_FAIL; }

}  // namespace

esp_err_t nvs_flash_init() {
  initialised = true;
  return ESP_OK;
}

esp_err_t nvs_open(const char* name, nvs_open_mode_t mode, nvs_handle_t* handle) {
  if (!initialised) return ESP_ERR_NVS_NOT_INITIALIZED;
  if (strlen(name) > MaxNameLength) return ESP_ERR_NVS_KEY_TOO_LONG;
  const char* flash = getenv("QENTROPY_HOST_FLASH");
  if (flash == nullptr) return ESP_FAIL;
  const std::string folder = std::string(flash) + "/" + name;
  if (mode == NVS_READWRITE) {
    mkdir(flash, 0700);
    mkdir(folder.c_str(), 0700);
  }
  if (access(folder.c_str(), F_OK) != 0) return mode == NVS_READONLY ? lastError() : ESP_FAIL;
  const std::lock_guard<std::mutex> lock(mutex);
  *handle = ++lastHandle;
  opened[*handle] = {folder, mode == NVS_READWRITE};
  return ESP_OK;
}

esp_err_t nvs_get_blob(nvs_handle_t handle, const char* key, void* out, size_t* size) {
  const std::lock_guard<std::mutex> lock(mutex);
  const std::string path = opened.at(handle).folder + "/" + key;
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return lastError();
  const size_t capacity = *size;
  *size = status.st_size;
  if (out == nullptr) return ESP_OK;
  if (*size > capacity) return ESP_ERR_NVS_INVALID_LENGTH;
  FILE* file = fopen(path.c_str(), "rb");
  if (file == nullptr) return ESP_FAIL;
  const bool whole = fread(out, 1, *size, file) == *size;
  fclose(file);
  return whole ? ESP_OK : ESP_FAIL;
}

esp_err_t nvs_set_blob(nvs_handle_t handle, const char* key, const void* data, size_t size) {
  const std::lock_guard<std::mutex> lock(mutex);
  if (strlen(key) > MaxNameLength) return ESP_ERR_NVS_KEY_TOO_LONG;
  if (!opened.at(handle).writable) return ESP_ERR_NVS_READ_ONLY;
  const std::string path = opened.at(handle).folder + "/" + key;
  const std::string temporary = path + ".new";
  FILE* file = fopen(temporary.c_str(), "wb");
  if (file == nullptr) return ESP_FAIL;
  const bool whole = fwrite(data, 1, size, file) == size;
  const bool closed = fclose(file) == 0;
  return whole && closed && rename(temporary.c_str(), path.c_str()) == 0 ? ESP_OK : ESP_FAIL;
}

esp_err_t nvs_erase_all(nvs_handle_t handle) {
  const std::lock_guard<std::mutex> lock(mutex);
  DIR* folder = opendir(opened.at(handle).folder.c_str());
  if (folder == nullptr) return ESP_FAIL;
  while (const dirent* entry = readdir(folder)) unlinkat(dirfd(folder), entry->d_name, 0);
  closedir(folder);
  return ESP_OK;
}

esp_err_t nvs_commit(nvs_handle_t) { return ESP_OK; }

void nvs_close(nvs_handle_t handle) {
  const std::lock_guard<std::mutex> lock(mutex);
  opened.erase(handle);
}
