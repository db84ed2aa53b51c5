#pragma once

#include "err.h"

err_t tcpip_try_callback(void (*function)(void*), void* argument);
