#pragma once

#include <freertos/FreeRTOS.h>
#include <freertos/semphr.h>

namespace qentropy {
namespace detail {

// Recursive, so that a sketch's Source or Storage may call the library without hanging it.
class Mutex {
 public:
  Mutex() : handle_(xSemaphoreCreateRecursiveMutexStatic(&memory_)) {}
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;

 private:
  friend class Lock;

  StaticSemaphore_t memory_;
  SemaphoreHandle_t handle_;
};

class Lock {
 public:
  enum Patience : bool { IfFree, Wait };

  explicit Lock(Mutex& mutex, Patience patience = Wait)
      : handle_(mutex.handle_),
        held_(xSemaphoreTakeRecursive(handle_, patience == Wait ? portMAX_DELAY : 0) == pdTRUE) {}
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (held_) xSemaphoreGiveRecursive(handle_);
  }

  bool held() const { return held_; }

 private:
  SemaphoreHandle_t handle_;
  bool held_;
};

}  // namespace detail
}  // namespace qentropy
