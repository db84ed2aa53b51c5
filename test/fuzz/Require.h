#pragma once

#include <cstdlib>

inline void require(bool condition) {
  if (!condition) abort();
}
