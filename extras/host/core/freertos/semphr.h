#pragma once

#include "FreeRTOS.h"

typedef struct {
  uint64_t opaque[8];
} StaticSemaphore_t;
typedef StaticSemaphore_t* SemaphoreHandle_t;

SemaphoreHandle_t xSemaphoreCreateRecursiveMutexStatic(StaticSemaphore_t* memory);
// Waits for ever, or not at all.
BaseType_t xSemaphoreTakeRecursive(SemaphoreHandle_t mutex, TickType_t ticks);
BaseType_t xSemaphoreGiveRecursive(SemaphoreHandle_t mutex);
