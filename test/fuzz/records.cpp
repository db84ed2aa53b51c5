#include <QEntropy/dtls/Records.h>

#include "Require.h"

using namespace qentropy::detail;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Reader reader(data, size);
  if (size == 0 || !isRunOfRecords(data, size)) return 0;
  require(pullRecord(reader) && reader.left() < size);
  require(isRunOfRecords(data + size - reader.left(), reader.left()));
  return 0;
}
