#pragma once

#include <stdint.h>

namespace qentropy {

// The result of a call that can fail. c_str() names the cause and the next step.
class Status {
 public:
  // Sketches may store these numbers: add new codes at the end.
  enum Code : uint8_t {
    Ok,
    Pending,  // between the library's parts; no public call returns it
    // The pool
    NotStarted,
    NotReady,
    StorageFailed,
    SelfTestFailed,
    DirectEntropyStale,
    SourceUnreadable,
    SourceUnhealthy,
    // The caller
    BadArgument,
    BadSize,
    NoServer,
    TooManyServers,
    CredentialsMissing,
    CredentialsMalformed,
    CredentialsDamaged,
    CredentialsTooNew,
    NotInThisBuild,
    StaleBuild,
    MtuTooSmall,
    OutOfMemory,
    // The network
    NoNetwork,
    HostNotFound,
    NoAnswer,
    Stalled,
    // The handshake
    UnknownDevice,
    WrongKey,
    WrongCa,
    WrongName,
    CertificateDate,
    CertificateRequired,
    CertificateRefused,
    NoCommonGroup,
    HandshakeFailed,
    ConnectionClosed,
    // The reply
    Unavailable,
    RateLimited,
    RequestRefused,
    MalformedReply,
    ShortReply,
    // More of the pool and the caller
    StorageNotStarted,
    NoChipNoise,
    BadAlphabet,
    // KEM authentication and joining
    WrongServerKey,
    InvitationUnknown,
    InvitationClosed,
    InvitationExpired,
    InvitationUsedUp,
    NotJoined,
    KeyStorageFailed,
  };

  constexpr Status(Code code = Ok) : code_(code) {}

  constexpr bool ok() const { return code_ == Ok; }
  constexpr Code code() const { return code_; }
  const char* c_str() const;

  friend constexpr bool operator==(Status a, Status b) { return a.code_ == b.code_; }
  friend constexpr bool operator!=(Status a, Status b) { return a.code_ != b.code_; }

 private:
  Code code_;
};

namespace detail {

// A CertificateDate status whose text names the certificate's period. The dates are YYYYMMDD. A
// Status is one byte, so the text is shared: it describes the latest such failure.
Status certificateDateError(const char notBefore[8], const char notAfter[8]);

}  // namespace detail
}  // namespace qentropy
