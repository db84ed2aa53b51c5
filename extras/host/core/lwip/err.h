#pragma once

#include <stdint.h>

typedef int8_t err_t;

enum { ERR_OK = 0, ERR_INPROGRESS = -5 };
