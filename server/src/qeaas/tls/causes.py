"""Why a connection failed. OpenSSL's wording is read here and nowhere else."""

from enum import Enum, auto

from OpenSSL import SSL

from qeaas.errors import QeaasError
from qeaas.tls import binding


class Fault(Enum):
    """What this side found wrong."""

    WRONG_KEY = auto()
    WRONG_COOKIE = auto()
    NO_CERTIFICATE = auto()
    BAD_CERTIFICATE = auto()
    WRONG_NAME = auto()
    NO_SHARED_GROUP = auto()
    OLD_VERSION = auto()
    OTHER = auto()


class Alert(Enum):
    """What the other side said that it found wrong (RFC 8446 section 6.2)."""

    HANDSHAKE_FAILURE = 40
    BAD_CERTIFICATE = 42
    UNSUPPORTED_CERTIFICATE = 43
    CERTIFICATE_REVOKED = 44
    CERTIFICATE_EXPIRED = 45
    ILLEGAL_PARAMETER = 47
    UNKNOWN_CA = 48
    DECRYPT_ERROR = 51
    PROTOCOL_VERSION = 70
    INTERNAL_ERROR = 80
    UNKNOWN_PSK_IDENTITY = 115
    CERTIFICATE_REQUIRED = 116
    OTHER = -1


_FAULTS = {
    "binder does not verify": Fault.WRONG_KEY,
    "cookie mismatch": Fault.WRONG_COOKIE,
    "peer did not return a certificate": Fault.NO_CERTIFICATE,
    "certificate verify failed": Fault.BAD_CERTIFICATE,
    "no suitable key share": Fault.NO_SHARED_GROUP,
    "no shared groups": Fault.NO_SHARED_GROUP,
    "unsupported protocol": Fault.OLD_VERSION,
}
_ALERTS = {alert.name.lower().replace("_", " "): alert for alert in Alert}
_NAME_MISMATCHES = (
    SSL.X509VerificationCodes.ERR_HOSTNAME_MISMATCH,
    SSL.X509VerificationCodes.ERR_IP_ADDRESS_MISMATCH,
)


class TlsError(QeaasError):
    """The connection has failed, and an alert may be waiting in the output.

    `cause` is for programs. The text is OpenSSL's, and is only for people.
    """

    def __init__(self, text: str, cause: Fault | Alert = Fault.OTHER) -> None:
        super().__init__(text)
        self.cause = cause


def interpret(error: SSL.Error, connection: SSL.Connection) -> TlsError:
    """pyOpenSSL gives the reason of an error as OpenSSL's name for it, and not as a number."""
    stack = error.args[0] if error.args else None
    reason = stack[0][2] if stack and isinstance(stack, list) else "protocol error"
    if "alert" in reason:
        return TlsError(reason, _ALERTS.get(reason.partition("alert ")[2], Alert.OTHER))
    fault = _FAULTS.get(reason, Fault.OTHER)
    if fault is Fault.BAD_CERTIFICATE:
        code, text = binding.verify_result(connection)
        reason += f": {text}"
        fault = Fault.WRONG_NAME if code in _NAME_MISMATCHES else fault
    return TlsError(reason, fault)
