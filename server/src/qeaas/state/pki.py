"""A certificate authority, and the certificates that it issues."""

import ipaddress
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, mldsa
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

PrivateKey = mldsa.MLDSA44PrivateKey | mldsa.MLDSA65PrivateKey | ec.EllipticCurvePrivateKey

SERVER_NAME = "qeaas.internal"
"""In every server certificate, so that devices need not care about the machine's address."""
SERVER_LIFETIME = timedelta(days=90)

_CLOCK_SKEW = timedelta(days=2)
# The CA and the devices outlive any clock: revocation, not expiry, ends them (RFC 5280 4.1.2.5).
_ALWAYS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC))
_GENERATORS: dict[str, Callable[[], PrivateKey]] = {
    "ml-dsa-44": mldsa.MLDSA44PrivateKey.generate,
    "ml-dsa-65": mldsa.MLDSA65PrivateKey.generate,
    "ecdsa": lambda: ec.generate_private_key(ec.SECP256R1()),
}


def generate_key(algorithm: str) -> PrivateKey:
    return _GENERATORS[algorithm]()


def export_key(key: PrivateKeyTypes, encoding: serialization.Encoding) -> bytes:
    return key.private_bytes(
        encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex()


def is_self_signed(certificate: x509.Certificate) -> bool:
    try:
        certificate.verify_directly_issued_by(certificate)
    except (InvalidSignature, UnsupportedAlgorithm, TypeError, ValueError):
        return False
    return True


@dataclass(frozen=True)
class Identity:
    """A certificate and its private key."""

    certificate: x509.Certificate
    key: PrivateKey

    @property
    def algorithm(self) -> str:
        if isinstance(self.key, ec.EllipticCurvePrivateKey):
            return "ecdsa"
        return "ml-dsa-44" if isinstance(self.key, mldsa.MLDSA44PrivateKey) else "ml-dsa-65"


def self_sign(key: PrivateKey) -> x509.Certificate:
    """Make a CA's certificate. Its name is unique, so that a wrong CA is reported as unknown."""
    name = _name(f"qeaas CA {secrets.token_hex(4)}")
    usage = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=False,
        encipher_only=False,
        decipher_only=False,
    )
    builder = (
        _builder(name, name, key, _ALWAYS)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
    return _sign(builder, key)


def issue_server(ca: Identity, hosts: Iterable[str], now: datetime) -> Identity:
    key = generate_key(ca.algorithm)
    names = [_general_name(host) for host in dict.fromkeys([SERVER_NAME, *hosts])]
    validity = (now - _CLOCK_SKEW, now + SERVER_LIFETIME)
    builder = _builder(_name(SERVER_NAME), ca.certificate.subject, key, validity).add_extension(
        x509.SubjectAlternativeName(names), critical=False
    )
    return _issue(ca, builder, key, ExtendedKeyUsageOID.SERVER_AUTH)


def issue_device(ca: Identity, algorithm: str) -> Identity:
    """Make a certificate that cannot pass as the server's and does not name the device."""
    key = generate_key(algorithm)
    builder = _builder(_name("qeaas device"), ca.certificate.subject, key, _ALWAYS)
    return _issue(ca, builder, key, ExtendedKeyUsageOID.CLIENT_AUTH)


def _issue(
    ca: Identity, builder: x509.CertificateBuilder, key: PrivateKey, usage: x509.ObjectIdentifier
) -> Identity:
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(ca.key.public_key())
    builder = builder.add_extension(x509.ExtendedKeyUsage([usage]), critical=False)
    return Identity(_sign(builder.add_extension(issuer, critical=False), ca.key), key)


def _builder(
    subject: x509.Name, issuer: x509.Name, key: PrivateKey, validity: tuple[datetime, datetime]
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(validity[0])
        .not_valid_after(validity[1])
    )


def _sign(builder: x509.CertificateBuilder, key: PrivateKey) -> x509.Certificate:
    digest = hashes.SHA256() if isinstance(key, ec.EllipticCurvePrivateKey) else None
    return builder.sign(key, digest)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host.rstrip("."))
