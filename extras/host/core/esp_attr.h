#pragma once

// main.cpp carries this section over deep sleep.
#ifndef RTC_DATA_ATTR
#define RTC_DATA_ATTR __attribute__((section("rtc_data")))
#endif
