#pragma once

#include "../Status.h"
#include "../support/Time.h"

namespace qentropy {
namespace detail {

// The servers, as the core sees them. It names no class behind this, so a sketch that never gives
// credentials links neither DTLS nor CoAP.
class Remote {
 public:
  struct Outcome {
    uint32_t retryAfterSeconds = 0;  // of the last round
    uint8_t server = 0;              // the last one that delivered
    const char* group = "none";      // its key exchange
  };

  // Pending if it has made a key, which stop() wipes. Ok if there was no need.
  virtual Status prepare(uint16_t size) = 0;
  virtual void start(uint16_t size, Pace pace, Millis now) = 0;
  virtual Status poll(Millis now) = 0;  // Pending until the round has ended
  virtual void stop() = 0;              // ends any round, and closes any connection
  virtual void clear() = 0;             // also forgets the servers
  virtual bool busy() const = 0;

  const Outcome& outcome() const { return outcome_; }

 protected:
  ~Remote() = default;

  Outcome outcome_;
};

}  // namespace detail
}  // namespace qentropy
