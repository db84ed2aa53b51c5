// Each input is tried as it is, and with a right checksum after it, which opens the way to the
// fields.
#include <QEntropy/client/Credentials.h>
#include <QEntropy/support/Crc32.h>

#include <string>
#include <vector>

#include "Require.h"

using namespace qentropy::detail;

namespace {

void parse(const std::string& line) {
  const std::vector<char> exact(line.c_str(), line.c_str() + strlen(line.c_str()) + 1);
  Credentials credentials;
  if (!parseCredentials(exact.data(), credentials).ok()) {
    require(credentials.seed.empty());
    return;
  }
  const Proofs& proofs = credentials.proofs;
  require(credentials.port != 0 && proofs.identity.empty() == (proofs.mode != Mode::Key));
  require(proofs.ca.empty() == (proofs.mode != Mode::Certificate && proofs.mode != Mode::Mutual));
  for (const Text& text : {credentials.host, credentials.seed, proofs.identity, proofs.key,
                           proofs.name, proofs.ca, proofs.certificate, proofs.certificateKey,
                           proofs.serverKey, proofs.token, credentials.localName}) {
    std::vector<uint8_t> decoded(text.decodedSize());
    text.decode(decoded.data(), decoded.size());
    char copy[33];
    require(text.copyTo(copy, sizeof copy) == (text.size < sizeof copy));
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  parse(text);
  char checksum[16];
  snprintf(checksum, sizeof checksum, "crc=%08x", crc32(data, size));
  parse(text + checksum);
  return 0;
}
