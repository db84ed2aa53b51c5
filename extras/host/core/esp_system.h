#pragma once

#include "esp_random.h"
