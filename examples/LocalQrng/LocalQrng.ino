// Feeds the pool from a QRNG chip on the board, such as an IDQ6MC1 on I2C. It needs no network.
// The chip's register map is not public, so the vendor's driver has to do the reading.

#include <QEntropy.h>

// Define this in another file of the sketch, with the driver's call that reads 16 bytes. Return
// false on a bus error or when the chip reports a fault.
bool readQrngPacket(uint8_t packet[16]) __attribute__((weak));

class Chip : public qentropy::Source {
  bool read(uint8_t packet[PacketSize]) override {
    return readQrngPacket != nullptr && readQrngPacket(packet);
  }
};

Chip chip;

void setup() {
  Serial.begin(115200);
  QEntropy.begin();

  // Claim no more bits a byte than the data sheet does: the health tests are set by it.
  Serial.printf("Start-up tests: %s\n", QEntropy.addSource(chip, 7).c_str());
}

void loop() {
  qentropy::Status status = QEntropy.refill();  // with no server, this reads the chip alone
  if (status.ok() && QEntropy.ready()) {
    Serial.printf("Rolled %ld\n", QEntropy.random(1, 7));
  } else {
    Serial.println(status.c_str());
  }
  delay(1000);
}
