#include <QEntropy/coap/Exchange.h>
#include <gtest/gtest.h>

#include "Hex.h"

using namespace qentropy::detail;
using coap::Exchange;
using Received = Exchange::Received;

namespace {

// Its request has the id 1235 and the token 12345679.
class Coap : public testing::Test {
 protected:
  Coap() {
    exchange.reset(0x12345678);
    exchange.start(200, Exchange::MaxRetransmit, 0);
  }

  Received receive(const char* hex) {
    datagram = fromHex(hex);
    return exchange.receive(datagram.data(), datagram.size());
  }

  static Bytes answerOf(const Received& r) { return {r.answer, r.answer + r.answerSize}; }

  std::vector<Millis> timeouts(Millis start) {
    std::vector<Millis> times;
    for (Millis now = start; now < start + 70000; now++) {
      if (exchange.tick(now) == Exchange::Timeout::None) continue;
      times.push_back(now - start);
      exchange.tick(now);
    }
    return times;
  }

  Exchange exchange;
  Bytes datagram;
};

}  // namespace

TEST_F(Coap, TheRequestIsAConfirmableGet) {
  Bytes request(Exchange::MaxRequestSize);
  request.resize(exchange.getEntropy(request.data(), Path::Direct, 1024));
  EXPECT_EQ(request, fromHex("44 01 1235 12345679 b7656e74726f7079 06646972656374 466e3d31303234"));
}

TEST_F(Coap, APostHasAMarkerOnlyBeforeAPayload) {
  Bytes request(Exchange::MaxRequestSize);
  const uint8_t payload[] = {0xAA};
  EXPECT_EQ(exchange.post(request.data(), "key", nullptr, 0), 12U);
  request.resize(exchange.post(request.data(), "join", payload, 1));
  EXPECT_EQ(request, fromHex("44 02 1235 12345679 b46a6f696e ff aa"));
}

TEST_F(Coap, BacksOffFourTimesAndGivesUpAcrossTheWrapOfMillis) {
  EXPECT_EQ(timeouts(UINT32_MAX - 500), (std::vector<Millis>{200, 600, 1000, 1400, 1800}));
  EXPECT_EQ(receive("64 45 1235 12345679 ff aa").kind, Received::Ignored);
}

TEST_F(Coap, TheDefaultTimeoutOfRfc7252DoublesEachTime) {
  exchange.start(2000, Exchange::MaxRetransmit, 0);
  EXPECT_EQ(timeouts(0), (std::vector<Millis>{2000, 6000, 14000, 30000, 62000}));
}

TEST_F(Coap, TheFirstTimeoutIsSpreadOverHalfAgain) {
  for (const uint32_t noise : {0U, 100U, 101U, UINT32_MAX}) {
    exchange.start(200, 0, noise);
    EXPECT_EQ(timeouts(0), std::vector<Millis>{200 + noise % 101});
  }
}

TEST_F(Coap, APiggybackedResponseCountsOnce) {
  const Received received = receive("64 45 1235 12345679 c12a 20 ff aabb");
  ASSERT_EQ(received.kind, Received::Response);
  EXPECT_EQ(received.message.payloadSize, 2U);
  EXPECT_EQ(received.message.maxAge, 0U);
  EXPECT_EQ(received.answerSize, 0U);
  EXPECT_EQ(receive("64 45 1235 12345679 ff aabb").kind, Received::Ignored);
}

TEST_F(Coap, IdAndTokenMustBothMatch) {
  for (const char* hex : {"64 45 1236 12345679 ff aa", "64 45 1235 12345678 ff aa",
                          "62 45 1235 1234 ff aa", "70 00 1236", "64 01 1235 12345679"}) {
    EXPECT_EQ(receive(hex).kind, Received::Ignored) << hex;
  }
  EXPECT_EQ(timeouts(0).size(), 5U);
}

TEST_F(Coap, ASeparateResponseAndItsDuplicateAreAcknowledged) {
  EXPECT_EQ(receive("60 00 1235").kind, Received::Ignored);
  EXPECT_TRUE(timeouts(0).empty());
  for (const auto kind : {Received::Response, Received::Ignored}) {
    const Received received = receive("44 45 7777 12345679 ff aa");
    EXPECT_EQ(received.kind, kind);
    EXPECT_EQ(answerOf(received), fromHex("60 00 7777"));
  }
}

TEST_F(Coap, ASeparateResponseMayOvertakeTheAck) {
  const Received received = receive("54 a3 7777 12345679 d2 01 0100");
  EXPECT_EQ(received.kind, Received::Response);
  EXPECT_EQ(received.message.maxAge, 256U);
  EXPECT_EQ(received.answerSize, 0U);
}

TEST_F(Coap, OtherConfirmablesAreReset) {
  for (const char* hex : {"40 00 7777", "40 01 7777", "44 45 7777 00000000", "49 45 7777",
                          "44 45 7777 12345679 10"}) {
    EXPECT_EQ(answerOf(receive(hex)), fromHex("70 00 7777")) << hex;
  }
}

TEST_F(Coap, AResetEndsTheExchange) {
  EXPECT_EQ(receive("70 00 1235").kind, Received::Reset);
  EXPECT_TRUE(timeouts(0).empty());
}

TEST_F(Coap, FormatErrors) {
  for (const char* hex :
       {"", "64 45 12", "a4 45 1235 12345679", "64 45 1235 1234", "64 45 1235 12345679 ff",
        "64 45 1235 12345679 f0", "64 45 1235 12345679 0f", "64 45 1235 12345679 d0",
        "64 45 1235 12345679 c5 00", "64 45 1235 12345679 e0ffff", "60 00 1235 00", "70 45 1235"}) {
    const Received received = receive(hex);
    EXPECT_EQ(received.kind, Received::Malformed) << hex;
    EXPECT_EQ(received.answerSize, 0U) << hex;
  }
}
