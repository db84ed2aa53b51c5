// What the model has and a real core does not offer: for its own files, and for tests.
#pragma once

#include <stdint.h>

namespace host {

// Moves the RTC's clock on by the time of the sleep.
void sleepUntilWakeup();

bool radioOn();

// The IPv4 address of a .local name, in network order, or zero.
uint32_t askByMulticast(const char* name);

// Runs `work` as Wi-Fi's own task does, for WPA3 or an enterprise network. Every call to the Wi-Fi
// driver waits for it meanwhile.
void runAsWifiTask(void (*work)());

}  // namespace host
