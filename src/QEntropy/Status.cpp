#include "Status.h"

#include <string.h>

namespace qentropy {
namespace {

char dateText[] =
    "certificate expired or not yet valid: it runs from ____-__-__ to ____-__-__; check the clocks "
    "of the device and the server";

void writeDate(char* out, const char date[8]) {
  memcpy(out, date, 4);
  memcpy(out + 5, date + 4, 2);
  memcpy(out + 8, date + 6, 2);
}

}  // namespace

Status detail::certificateDateError(const char notBefore[8], const char notAfter[8]) {
  writeDate(strstr(dateText, "from ") + 5, notBefore);
  writeDate(strstr(dateText, " to ") + 4, notAfter);
  return Status::CertificateDate;
}

const char* Status::c_str() const {
  switch (code_) {
    case Ok:
      return "ok";
    case Pending:
      return "in progress";
    case NotStarted:
      return "not started: call QEntropy.begin() first";
    case NotReady:
      return "not ready: no trusted entropy yet; turn Wi-Fi on, call addChipNoise(), or enroll";
    case StorageFailed:
      return "not ready: the stored seed is damaged or cannot be replaced; turn Wi-Fi on, and "
             "check the NVS partition";
    case SelfTestFailed:
      return "self-test failed: BLAKE2s gave a wrong answer; reinstall the libraries and rebuild";
    case DirectEntropyStale:
      return "no recent direct entropy, which requireDirect() asks for; call refill()";
    case SourceUnreadable:
      return "local source unreadable: check its wiring and power";
    case SourceUnhealthy:
      return "local source unhealthy: it failed a health test and earns no credit; check the chip";
    case BadArgument:
      return "bad argument: a null pointer or a value out of range";
    case BadSize:
      return "bad size: a refill takes 1 to 1024 bytes";
    case NoServer:
      return "no server: pass the line from `qeaas enroll` to begin()";
    case TooManyServers:
      return "too many servers: the limit is 4";
    case CredentialsMissing:
      return "no credentials yet: run `qeaas enroll NAME --sketch DIR`";
    case CredentialsMalformed:
      return "malformed credentials: use the line from `qeaas enroll`, which starts with qe1;";
    case CredentialsDamaged:
      return "credentials cut or mistyped: copy the whole line again";
    case CredentialsTooNew:
      return "credentials too new: update the QEntropy library";
    case NotInThisBuild:
      return "not in this build: this mode or group needs other flags; `qeaas enroll --sketch DIR` "
             "writes them to build_opt.h, and then the build needs cleaning";
    case StaleBuild:
      return "stale build: wolfSSL was compiled with other flags; clean the build (in the Arduino "
             "IDE, change any option under Tools) and compile again";
    case MtuTooSmall:
      return "MTU too small: this packet does not fit; send less, or raise setMtu()";
    case OutOfMemory:
      return "out of memory: free some heap and try again";
    case NoNetwork:
      return "no network: connect Wi-Fi first (an IPv6 server needs core 3.x)";
    case HostNotFound:
      return "host not found: check DNS, or enroll again with --host ADDRESS";
    case NoAnswer:
      return "no answer: check that `qeaas serve` runs and that its address and UDP port are "
             "reachable; if the path has a small MTU, try setMtu(548) with `qeaas serve --mtu 548`";
    case Stalled:
      return "timed out part-way: the link loses too much, or its MTU is small; try setMtu(1200) "
             "with `qeaas serve --mtu 1200`, or a longer setTimeout()";
    case UnknownDevice:
      return "unknown or revoked device: see `qeaas devices`, and enroll it again";
    case WrongKey:
      return "wrong key: the server holds another one for this device; enroll it again";
    case WrongCa:
      return "wrong CA: the server's certificate is not from the CA in the credentials; check the "
             "address, or enroll again";
    case WrongName:
      return "wrong name: the server's certificate is for another name; enroll again";
    case CertificateDate:
      return dateText;
    case CertificateRequired:
      return "anonymous devices refused: enroll this one, or run `qeaas serve --allow-anonymous`";
    case CertificateRefused:
      return "device certificate refused: it is revoked, expired or from another CA; enroll again";
    case NoCommonGroup:
      return "no common key exchange: the server must offer the ML-KEM group of setGroup()";
    case HandshakeFailed:
      return "handshake failed: check that the server is qeaas, and read its log";
    case ConnectionClosed:
      return "connection closed by the server: try again, and read its log";
    case Unavailable:
      return "no direct entropy: the server has no healthy QRNG; see its /health, or enroll with "
             "--path mixed";
    case RateLimited:
      return "rate limited: refill less often, or raise the server's limit";
    case RequestRefused:
      return "request refused: read the server's log";
    case MalformedReply:
      return "malformed CoAP reply: check that the server is qeaas";
    case ShortReply:
      return "short reply: fewer bytes came than were asked for; refill again";
    case StorageNotStarted:
      return "not ready: NVS has not started; wait for setup(), or check the NVS partition";
    case NoChipNoise:
      return "no chip noise: Bluetooth is on, or the chip's generator is stuck";
    case BadAlphabet:
      return "bad alphabet: give 2 or more ASCII characters, each once";
    case WrongServerKey:
      return "wrong server key: this server did not issue the credentials; check the address";
    case InvitationUnknown:
      return "invitation unknown: make a new one with `qeaas invite`";
    case InvitationClosed:
      return "invitation closed: make a new one with `qeaas invite`";
    case InvitationExpired:
      return "invitation expired: make a new one with `qeaas invite`";
    case InvitationUsedUp:
      return "invitation used up: make a new one with `qeaas invite`";
    case NotJoined:
      return "not joined: a board joins at its first refill() with an invitation";
    case KeyStorageFailed:
      return "key storage failed: this board's key cannot be read or kept; check the NVS partition";
  }
  return "unknown status";
}

}  // namespace qentropy
