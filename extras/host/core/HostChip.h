// What the model has and a real core does not offer: for its own files, and for tests.
#pragma once

namespace host {

// Moves the RTC's clock on by the time of the sleep.
void sleepUntilWakeup();

bool radioOn();

// Runs `work` as Wi-Fi's own task does, for WPA3 or an enterprise network. Every call to the Wi-Fi
// driver waits for it meanwhile.
void runAsWifiTask(void (*work)());

}  // namespace host
