// Gives the tests the library's whole API: a command a line in, a JSON object a line out.

#include <QEntropy.h>

#include "Commands.h"

void setup() { Serial.println("{\"booted\": 1}"); }

void loop() { runNextCommand(); }
