// begin() in a global constructor, if QENTROPY_HOST_EARLY has credentials.
#include "Commands.h"

namespace {

struct Early {
  Early() {
    if (const char* line = getenv("QENTROPY_HOST_EARLY")) {
      uint8_t byte = 0;
      begun = QEntropy.begin(line);
      drawn = QEntropy.random(&byte, 1);
    }
  }

  qentropy::Status begun, drawn;
} early;

const Command Show("early", [](Call& c) {
  c.put("begun", early.begun.c_str());
  c.put("drawn", early.drawn.c_str());
});

}  // namespace
