// The part of the Arduino-ESP32 core that QEntropy, its examples and its dependencies use, for
// Linux. extras/docs/contributing.md lists the limits that it keeps and the settings that it reads.
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "esp_attr.h"
#include "esp_random.h"
#include "esp_sleep.h"
#include "freertos/FreeRTOS.h"
#include "freertos/semphr.h"
#include "freertos/task.h"
#include "pgmspace.h"

// Macros of the real core that a library's own names can trip over.
#define LOW 0x0
#define HIGH 0x1
#define INPUT 0x01
#define OUTPUT 0x03
#define DISABLED 0x00
#define CHANGE 0x03
#define DEFAULT 1
#define bit(b) (1UL << (b))
#define word(...) makeWord(__VA_ARGS__)

typedef uint8_t byte;
typedef bool boolean;

#ifdef __cplusplus
extern "C" {
#endif

unsigned long millis(void);
unsigned long micros(void);
void delay(uint32_t ms);
void delayMicroseconds(uint32_t us);
void yield(void);

#ifdef __cplusplus
}

#include <algorithm>

#include "HardwareSerial.h"
#include "IPAddress.h"
#include "WString.h"

using std::max;
using std::min;

void setup();
void loop();

void randomSeed(unsigned long seed);

// Stands for SNTP: until this is called, time() counts from 1970.
void configTime(long offset, int daylightOffset, const char* server);

class EspClass {
 public:
  uint64_t getEfuseMac();
  uint32_t getFreeHeap();
  [[noreturn]] void restart();
};

extern EspClass ESP;
#endif
