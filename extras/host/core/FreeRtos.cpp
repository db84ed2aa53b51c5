// Tasks and mutexes on POSIX threads, where ThreadSanitizer can see them.
#include <pthread.h>

#include <mutex>
#include <new>
#include <thread>

#include "freertos/semphr.h"
#include "freertos/task.h"

namespace {

std::recursive_mutex& asMutex(SemaphoreHandle_t handle) {
  return *reinterpret_cast<std::recursive_mutex*>(handle);
}

}  // namespace

SemaphoreHandle_t xSemaphoreCreateRecursiveMutexStatic(StaticSemaphore_t* memory) {
  static_assert(sizeof(std::recursive_mutex) <= sizeof *memory, "the mutex does not fit");
  new (memory) std::recursive_mutex;
  return memory;
}

BaseType_t xSemaphoreTakeRecursive(SemaphoreHandle_t mutex, TickType_t ticks) {
  if (ticks == 0) return asMutex(mutex).try_lock() ? pdTRUE : pdFALSE;
  asMutex(mutex).lock();
  return pdTRUE;
}

BaseType_t xSemaphoreGiveRecursive(SemaphoreHandle_t mutex) {
  asMutex(mutex).unlock();
  return pdTRUE;
}

BaseType_t xTaskCreate(void (*task)(void*), const char*, uint32_t, void* argument, UBaseType_t,
                       TaskHandle_t*) {
  std::thread(task, argument).detach();
  return pdPASS;
}

void vTaskDelete(TaskHandle_t) { pthread_exit(nullptr); }
