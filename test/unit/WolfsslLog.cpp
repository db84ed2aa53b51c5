// wolfSSL's Arduino library leaves its log to the sketch. The fuzzers link this too.
#include <stdio.h>

extern "C" int wolfSSL_Arduino_Serial_Print(const char* text) { return puts(text); }
