#include <HostChip.h>
#include <QEntropySystem.h>
#include <mbedtls/ctr_drbg.h>
#include <sodium.h>

#include <atomic>

#include "Commands.h"

extern "C" int mbedtls_hardware_poll(void*, unsigned char*, size_t, size_t*);
extern "C" int mbedtls_esp_random(void*, unsigned char*, size_t);

namespace {

constexpr size_t Size = 32;

int generate(int (*seed)(void*, unsigned char*, size_t), uint8_t out[Size]) {
  mbedtls_entropy_context entropy;
  mbedtls_entropy_init(&entropy);
  mbedtls_ctr_drbg_context generator;
  mbedtls_ctr_drbg_init(&generator);
  const int error = mbedtls_ctr_drbg_seed(&generator, seed, &entropy, nullptr, 0);
  if (error == 0) mbedtls_ctr_drbg_random(&generator, out, Size);
  mbedtls_ctr_drbg_free(&generator);
  mbedtls_entropy_free(&entropy);
  return error;
}

void show(Call& call, int (*fill)(uint8_t*)) {
  uint8_t out[Size] = {};
  call.put("error", fill(out));
  call.put("hex", out, sizeof out);
}

int asWifiClientSecure(uint8_t* out) { return generate(mbedtls_entropy_func, out); }
int adapter(uint8_t* out) { return generate(qentropy::mbedtlsRandom, out); }
int laterCores(uint8_t* out) { return mbedtls_esp_random(nullptr, out, Size); }

int hook(uint8_t* out) {
  size_t written = 0;
  return mbedtls_hardware_poll(nullptr, out, Size, &written);
}

int sodium(uint8_t* out) {
  crypto_secretbox_keygen(out);
  return randombytes_uniform(6) < 6 ? 0 : -1;
}

std::atomic<int> seedings(0), failures(0);
std::atomic<bool> running(false), stopping(false);

void wifiTask(void*) {
  while (!stopping) {
    host::runAsWifiTask([] {
      uint8_t out[Size];
      failures += asWifiClientSecure(out) != 0;
      seedings++;
    });
    delay(1);
  }
  running = false;
}

const Command All[] = {
    {"mbedtls", [](Call& c) { show(c, asWifiClientSecure); }},
    {"adapter", [](Call& c) { show(c, adapter); }},
    {"hook", [](Call& c) { show(c, hook); }},
    {"later_cores", [](Call& c) { show(c, laterCores); }},
    {"sodium", [](Call& c) { show(c, sodium); }},
    {"sodium_init", [](Call& c) { c.put("error", sodium_init()); }},
    {"start_wifi_task",
     [](Call&) {
       running = true;
       xTaskCreate(wifiTask, "wifi", 4096, nullptr, 23, nullptr);
     }},
    {"wifi_task",
     [](Call& c) {
       c.put("seedings", seedings);
       c.put("failures", failures);
     }},
    {"stop_wifi_task",
     [](Call&) {
       for (stopping = true; running;) delay(1);
     }},
#ifndef QENTROPY_WOLFCRYPT_BLAKE2S
    {"crypto",
     [](Call& c) {
       c.put("available", RNG.available(Size));
       show(c, [](uint8_t* out) { return RNG.rand(out, Size), 0; });
     }},
    {"crypto_loop", [](Call&) { RNG.loop(); }},
#endif
};

}  // namespace
