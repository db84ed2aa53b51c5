#pragma once

#include "../client/KeyStorage.h"
#include "../client/Settings.h"
#include "../core/Statistics.h"
#include "../pool/Source.h"
#include "../pool/Storage.h"
#include "../support/Integers.h"

class UDP;

namespace qentropy {

// The type of `QEntropy`; extras/docs/device.md is its manual. Any task may call it, but no
// interrupt handler.
class QEntropyClass {
 public:
  using Handler = void (*)(Status);

  // Starts the pool, and forgets any servers. The pool starts even if the credentials are bad. The
  // text need not outlive the call.
  Status begin();
  Status begin(const char* credentials);
  Status addServer(const char* credentials);
  // After begin(): the first server, with the same key, is at another place. The text is copied.
  Status setAddress(const char* host, uint16_t port);
  // Another machine of the first server's fleet. It counts as a server.
  Status addAddress(const char* host, uint16_t port);
  // The name that the board got when it joined the first server. A capacity of 97 holds any.
  Status name(char* text, size_t capacity);
  // Runs the source's start-up tests and takes 256 bits from it. Every refill then reads it too.
  Status addSource(Source& source, uint8_t bitsPerByte = 7);
  // Wipes the pool and the keys. The stored seed and the settings stay.
  void end();

  // Whether random() would succeed now.
  bool ready();

  // Fills `length` bytes, or zeroes them and says why. A template, so that random(0, 10) is not
  // taken for a null buffer.
  template <typename T>
  __attribute__((warn_unused_result)) Status random(T* buffer, size_t length) {
    return fill(buffer, length);
  }

  // These cannot report a failure, so they call the failure handler until there is none.
  uint32_t random();
  long random(long bound);            // 0 to bound - 1; 0 if that is empty
  long random(long low, long bound);  // low to bound - 1; low if that is empty
  float randomFloat();                // from 0 up to, but never, 1

  // The same for every other integer type. The result is the first of long, unsigned long, long
  // long and unsigned long long that holds any range of these types.
  template <typename Bound>
  detail::BoundType<detail::Promoted<Bound>> random(Bound bound) {
    return between(detail::Integer(0), detail::Integer(+bound));
  }

  template <typename Low, typename Bound>
  detail::RangeType<detail::Promoted<Low>, detail::Promoted<Bound>> random(Low low, Bound bound) {
    return between(detail::Integer(+low), detail::Integer(+bound));
  }

  // A version 4 UUID, which needs a capacity of 37. On failure these two leave the text empty.
  __attribute__((warn_unused_result)) Status randomUuid(char* text, size_t capacity);
  // capacity - 1 characters of the alphabet, and the terminating zero.
  __attribute__((warn_unused_result)) Status randomToken(
      char* text, size_t capacity,
      const char* alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789");

  // Mixes in any data, and credits `bits` of entropy: what no attacker could know of it.
  Status addEntropy(const void* data, size_t length, uint32_t bits = 0);
  // Credits 256 bits from the chip's own noise source, for a board with no radio on. It borrows the
  // ADC, so call it before anything starts the ADC, I2S or Bluetooth.
  Status addChipNoise();

  // Fetches 1 to 1024 bytes. Blocks, but yields, and ends within the timeout.
  Status refill(size_t size = 32);
  // Makes the key and the hello of the next refill of this size, which then takes a third less
  // work. Call it while Wi-Fi joins. disconnect() wipes them, and so does loop() after 30 s.
  Status prepare(size_t size = 32);
  // Whether the policy asks for a refill now. It counts time and output across deep sleep.
  bool refillDue();
  // Refills by the policy. Call it often; it never waits for the network.
  void loop();
  // Closes a kept connection, or ends a background refill, and frees its memory.
  void disconnect();

  Statistics statistics();

  // Called after each refill, and never while it is already running.
  void onRefill(Handler handler);
  // Null restores the default, which prints the reason and halts.
  void onFailure(Handler handler);

  // When loop() refills; zero turns either trigger off. Default: ten minutes, 64 KiB, 32 bytes.
  Status setRefillPolicy(uint32_t intervalMs, uint32_t bytesDrawn = 0, size_t size = 32);
  // Output fails unless 32 direct bytes came within this time. Zero turns it off.
  void requireDirect(uint32_t maxAgeMs);
  void setServerPolicy(ServerPolicy policy);
  void keepConnection(bool keep = true);
  Status setGroup(Group group);
  Status setTimeout(uint32_t ms);
  Status setRetransmitTimeout(uint32_t ms);
  Status setMtu(size_t bytes);  // the largest UDP payload to send
  void setTransport(UDP& udp);
  void setStorage(Storage* storage);        // before begin(); null keeps nothing in flash
  void setKeyStorage(KeyStorage* storage);  // for the keys from joining and rotation

 private:
  Status fill(void* buffer, size_t length);
  uint64_t between(detail::Integer low, detail::Integer bound);
};

}  // namespace qentropy

extern qentropy::QEntropyClass QEntropy;
