#include "Credentials.h"

#include "../support/Crc32.h"

namespace qentropy {
namespace detail {
namespace {

constexpr size_t ChecksumSize = sizeof "crc=01234567" - 1;

// What pasting leaves around a line. Bytes past ASCII cover curly quotes and a byte-order mark.
bool isWrapping(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte <= ' ' || byte > '~' || c == '"' || c == '\'' || c == '`';
}

Text trim(const char* line) {
  Text text = {line, strlen(line)};
  while (!text.empty() && isWrapping(text.data[text.size - 1])) text.size--;
  while (!text.empty() && isWrapping(*text.data)) text = {text.data + 1, text.size - 1};
  return text;
}

// Leaves the fields between the version and the checksum in `text`.
Status unwrap(Text& text) {
  if (text.empty() || text == "placeholder") return Status::CredentialsMissing;
  const Text whole = text;
  const Text version = text.split(';');
  Text tail = {};
  if (whole.size >= ChecksumSize) tail = {whole.data + whole.size - ChecksumSize, ChecksumSize};
  const bool endsAsALine = tail.split('=') == "crc";

  if (!(version == "qe1")) {
    uint32_t number = 0;
    if (version.size > 2 && Text{version.data, 2} == "qe" &&
        Text{version.data + 2, version.size - 2}.toNumber(10, number) && number > 1) {
      return Status::CredentialsTooNew;
    }
    return endsAsALine ? Status::CredentialsDamaged : Status::CredentialsMalformed;
  }
  uint32_t checksum = 0;
  if (!endsAsALine || text.size < ChecksumSize || !tail.toNumber(16, checksum) ||
      checksum != crc32(whole.data, whole.size - ChecksumSize)) {
    return Status::CredentialsDamaged;
  }
  text.size -= ChecksumSize;
  return Status::Ok;
}

bool readGroup(Text value, Group& group) {
  static const Group Groups[] = {Group::MlKem512, Group::MlKem768, Group::X25519MlKem768};
  for (const Group candidate : Groups) {
    group = candidate;
    if (value == groupName(candidate)) return true;
  }
  return false;
}

// Unknown fields are left for later versions.
bool readField(Text name, Text value, Credentials& out) {
  if (name == "port") {
    uint32_t port = 0;
    const bool valid = value.toNumber(10, port) && port <= UINT16_MAX;
    out.port = static_cast<uint16_t>(port);
    return valid;
  }
  if (name == "path") {
    out.path = value == "direct" ? Path::Direct : Path::Mixed;
    return value == "direct" || value == "mixed";
  }
  if (name == "group") return readGroup(value, out.group);
  if (name == "host") out.host = value;
  if (name == "local") out.localName = value;
  if (name == "seed") out.seed = value;
  if (name == "id") out.proofs.identity = value;
  if (name == "key") out.proofs.key = value;
  if (name == "name") out.proofs.name = value;
  if (name == "ca") out.proofs.ca = value;
  if (name == "cert") out.proofs.certificate = value;
  if (name == "certkey") out.proofs.certificateKey = value;
  if (name == "kem") out.proofs.serverKey = value;
  if (name == "invite") out.proofs.token = value;
  return true;
}

// Format 1 does not name its mode, so the fields that it has decide, here and nowhere else.
bool readMode(Proofs& proofs) {
  enum Field : uint8_t {
    Id = 1,
    Key = 2,
    Name = 4,
    Ca = 8,
    Cert = 16,
    CertKey = 32,
    Kem = 64,
    Token = 128
  };
  static const struct {
    Mode mode;
    uint8_t needs, excludes;
  } Shapes[] = {
      {Mode::Key, Id | Key, Ca},
      {Mode::Certificate, Name | Ca, Id | Cert | CertKey},
      {Mode::Mutual, Name | Ca | Cert | CertKey, Id},
      {Mode::Kem, Kem, Id | Ca | Token},
      {Mode::Invitation, Kem | Token, Id | Ca},
  };
  const auto flag = [](const Text& text, Field field) { return text.empty() ? 0 : int{field}; };
  const int present = flag(proofs.identity, Id) | flag(proofs.key, Key) | flag(proofs.name, Name) |
                      flag(proofs.ca, Ca) | flag(proofs.certificate, Cert) |
                      flag(proofs.certificateKey, CertKey) | flag(proofs.serverKey, Kem) |
                      flag(proofs.token, Token);
  for (const auto& shape : Shapes) {
    proofs.mode = shape.mode;
    if ((present & (shape.needs | shape.excludes)) == shape.needs) return true;
  }
  return false;
}

}  // namespace

Status parseCredentials(const char* line, Credentials& credentials) {
  credentials = Credentials();
  if (line == nullptr) return Status::CredentialsMissing;
  Text fields = trim(line);
  const Status status = unwrap(fields);
  if (!status.ok()) return status;

  Credentials parsed;
  while (!fields.empty()) {
    Text value = fields.split(';');
    const Text name = value.split('=');
    if (!readField(name, value, parsed)) return Status::CredentialsMalformed;
  }
  if (parsed.host.empty() || parsed.port == 0 || !readMode(parsed.proofs)) {
    return Status::CredentialsMalformed;
  }
  credentials = parsed;
  return Status::Ok;
}

}  // namespace detail
}  // namespace qentropy
