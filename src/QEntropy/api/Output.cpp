// QEntropyClass: the calls that never wait for a refill.
#include <atomic>

#include "../platform/Board.h"
#include "../pool/Range.h"
#include "Device.h"
#include "QEntropyClass.h"

namespace qentropy {
namespace {

std::atomic<QEntropyClass::Handler> failureHandler(nullptr);

detail::Reservoir& reservoir() { return detail::Device::instance().reservoir; }

template <typename Word>
Word drawOrFail() {
  for (;;) {
    Word word = 0;
    const Status status = reservoir().draw(&word, sizeof word);
    if (status.ok()) return word;
    const QEntropyClass::Handler handler = failureHandler;
    if (handler == nullptr) detail::board::halt(status.c_str());
    handler(status);
    detail::board::pause();
  }
}

}  // namespace

bool QEntropyClass::ready() { return reservoir().checkOutput().ok(); }

Status QEntropyClass::fill(void* buffer, size_t length) { return reservoir().draw(buffer, length); }

uint32_t QEntropyClass::random() { return drawOrFail<uint32_t>(); }

long QEntropyClass::random(long bound) { return random(0, bound); }

long QEntropyClass::random(long low, long bound) {
  using Word = unsigned long;
  if (low >= bound) return low;
  const Word width = static_cast<Word>(bound) - static_cast<Word>(low);
  return static_cast<long>(static_cast<Word>(low) + detail::uniformBelow(width, drawOrFail<Word>));
}

Status QEntropyClass::addEntropy(const void* data, size_t length, uint32_t bits) {
  if (data == nullptr && length > 0) return Status::BadArgument;
  const Status status = reservoir().add(detail::Origin::Sketch, data, length, bits);
  if (bits > 0) reservoir().checkReady();  // so that the seeds get it, even if nothing is drawn
  return status;
}

Statistics QEntropyClass::statistics() { return reservoir().statistics(); }

void QEntropyClass::onFailure(Handler handler) { failureHandler = handler; }

}  // namespace qentropy
