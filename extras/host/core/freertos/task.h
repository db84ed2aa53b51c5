#pragma once

#include "FreeRTOS.h"

typedef void* TaskHandle_t;

BaseType_t xTaskCreate(void (*task)(void*), const char* name, uint32_t stackSize, void* argument,
                       UBaseType_t priority, TaskHandle_t* handle);
void vTaskDelete(TaskHandle_t self);  // null only: a task ends itself
