// The CoAP simple library, unchanged, over post-quantum DTLS 1.3: it asks the server how it is.
// First copy this folder, and run: qeaas enroll my-device --sketch PATH/TO/THE/COPY

#include <QEntropy.h>
#include <WiFi.h>
#include <coap-simple.h>

#include "qentropy_credentials.h"

const char* const WIFI_NAME = "your network";
const char* const WIFI_PASSWORD = "your password";

qentropy::SecureUDP channel(QENTROPY_CREDENTIALS);
Coap coap(channel, qentropy::SecureUDP::MaxPacketSize);  // its default of 128 bytes cuts replies

void printResponse(CoapPacket& packet, IPAddress, int) {
  Serial.write(packet.payload, packet.payloadlen);
  Serial.println();
}

void setup() {
  Serial.begin(115200);
  WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
  while (WiFi.status() != WL_CONNECTED) delay(100);

  QEntropy.begin(QENTROPY_CREDENTIALS);
  coap.response(printResponse);
  coap.start();
}

void loop() {
  // The channel goes to the server in its credentials, whatever address it is given.
  coap.get(channel.remoteIP(), channel.remotePort(), "health");
  if (!channel.status().ok()) Serial.println(channel.status().c_str());

  for (uint32_t start = millis(); millis() - start < 10000; delay(10)) coap.loop();
}
