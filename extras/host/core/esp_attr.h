#pragma once

// main.cpp carries this section over deep sleep.
#define RTC_DATA_ATTR __attribute__((section("rtc_data")))
