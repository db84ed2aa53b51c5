// What a sketch puts beside the pool: a source, other libraries, the secure channel.
#include <sys/random.h>
#include <wolfssl.h>
#include <wolfssl/wolfcrypt/random.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "Commands.h"

namespace {

struct Chip final : qentropy::Source {
  bool read(uint8_t packet[PacketSize]) override {
    memset(packet, 0x55, PacketSize);
    if (state == "stuck" || state == "absent") return state == "stuck";
    if (getrandom(packet, PacketSize, 0) != PacketSize) return false;
    for (size_t i = 1; state == "doubling" && i < PacketSize; i += 2) packet[i] = packet[i - 1];
    return true;
  }

  std::string state = "good";
} chip;

void useWolfcrypt(Call& call) {
  WC_RNG generator;
  uint8_t out[16] = {};
  int error = wc_InitRng(&generator);
  if (error == 0) {
    error = wc_RNG_GenerateBlock(&generator, out, sizeof out);
    wc_FreeRng(&generator);
  }
  call.put("error", error);
  call.put("hex", out, sizeof out);
}

void shuffle(Call& call) {
  uint8_t cards[52];
  std::iota(cards, cards + sizeof cards, 0);
  std::shuffle(cards, cards + sizeof cards, qentropy::BitGenerator());
  call.put("hex", cards, sizeof cards);
}

std::unique_ptr<qentropy::SecureUDP>& channel() {
  static std::unique_ptr<qentropy::SecureUDP> only;
  return only;
}

void openChannel(Call& call) {
  const std::string credentials = call.text();
  std::unique_ptr<qentropy::SecureUDP> made(new qentropy::SecureUDP(credentials.c_str()));
  channel().swap(made);
  channel()->begin(5683);
  call.put(channel()->status());
}

void send(Call& call) {
  const Bytes data = call.bytes();
  UDP& udp = *channel();
  udp.beginPacket(IPAddress(), 5683);
  udp.write(data.data(), data.size());
  call.put("sent", udp.endPacket());
  call.put(channel()->status());
}

void receive(Call& call) {
  UDP& udp = *channel();
  for (long left = call.number(); left > 0 && udp.parsePacket() == 0; left--) delay(1);
  Bytes data(udp.available());
  if (!data.empty()) {
    data[0] = udp.peek() & udp.read();
    udp.read(data.data() + 1, data.size());
  }
  call.put("hex", data.data(), data.size());
  call.put("port", udp.remotePort());
}

const Command All[] = {
    {"chip", [](Call& c) { chip.state = c.next(); }},
    {"add_source", [](Call& c) { c.put(QEntropy.addSource(chip, c.number())); }},
    {"wolfcrypt", useWolfcrypt},
    {"shuffle", shuffle},
    {"channel_open", openChannel},
    {"channel_send", send},
    {"channel_receive", receive},
    {"channel_stop", [](Call&) { channel()->stop(); }},
};

}  // namespace
