"""The client's TLS and DTLS contexts. None of them accepts an unverified server."""

import contextlib
import ssl
import sys
from pathlib import Path

from cryptography import x509
from OpenSSL import SSL, crypto

from qeaas.client.base import ClientError
from qeaas.credentials import GROUPS, Credentials
from qeaas.errors import QeaasError
from qeaas.modes import Mode
from qeaas.textfile import read_pem
from qeaas.tls import algorithms, binding
from qeaas.tls.kem import ClientKem, Purpose
from qeaas.tls.pem import UNUSABLE_PEM, present_pem


def for_device(credentials: Credentials, *, datagram: bool = True) -> SSL.Context:
    """With a key there is no CA to trust, so a server that shows a certificate is refused."""
    group = (credentials.group or GROUPS[0]).replace("-", "")
    context = binding.new_context(
        datagram=datagram, groups=group, signatures=algorithms.DEVICE_SIGNATURES
    )
    context.set_tls13_ciphersuites(algorithms.DEVICE_SUITES)
    context.set_verify(SSL.VERIFY_PEER)
    if credentials.mode is Mode.KEY:
        assert credentials.id and credentials.key
        binding.offer_key(context, credentials.id, credentials.key)
        return context
    if credentials.mode in (Mode.KEM, Mode.INVITATION):
        assert credentials.kem
        purpose = Purpose.REFILL if credentials.mode is Mode.KEM else Purpose.JOIN
        try:
            binding.offer_fresh_keys(context, ClientKem(credentials.kem, purpose).offer)
        except ValueError:
            raise ClientError("The server's key in the credentials cannot be read.") from None
        return context
    assert credentials.ca and credentials.name
    try:
        binding.trust(context, x509.load_der_x509_certificate(credentials.ca))
        binding.expect_host(context, credentials.name)
        if credentials.mode is Mode.MUTUAL:
            assert credentials.cert and credentials.certkey
            context.use_certificate(x509.load_der_x509_certificate(credentials.cert))
            binding.use_private_key(context, credentials.certkey)
    except (ValueError, SSL.Error, crypto.Error):
        raise ClientError("The certificates in the credentials cannot be read.") from None
    return context


def for_host(name: str, ca: Path | None, *, datagram: bool, allow_classical: bool) -> SSL.Context:
    """Trust `ca`, or the system's roots."""
    groups = algorithms.ALL_GROUPS if allow_classical else algorithms.POST_QUANTUM_GROUPS
    signatures = algorithms.WEB_SIGNATURES
    try:
        roots = x509.load_pem_x509_certificates(_read(ca)) if ca else []
    except ValueError:
        raise ClientError(f"Cannot read the CA {ca}: not a PEM certificate.") from None
    context = binding.new_context(datagram=datagram, groups=groups, signatures=signatures)
    context.set_verify(SSL.VERIFY_PEER)
    try:
        binding.expect_host(context, name)
    except ValueError as error:
        raise ClientError(f"{error}.") from None
    for root in roots:
        binding.trust(context, root)
    if not roots:
        _trust_the_system(context)
    return context


def allow_tls12(context: SSL.Context) -> None:
    """Only with forward secrecy and authenticated encryption, as TLS 1.3 always has."""
    context.set_min_proto_version(SSL.TLS1_2_VERSION)
    context.set_cipher_list(b"ECDHE+AESGCM:ECDHE+CHACHA20")


def present(context: SSL.Context, certificate: Path, private_key: Path) -> None:
    try:
        present_pem(context, _read(certificate), _read(private_key))
    except UNUSABLE_PEM:
        raise ClientError(
            f"Cannot use the client certificate: {certificate} must hold a PEM chain, and "
            f"{private_key} its PEM key with no passphrase."
        ) from None


def _read(path: Path) -> bytes:
    try:
        return read_pem(path)
    except QeaasError as error:
        raise ClientError(str(error)) from None


def _trust_the_system(context: SSL.Context) -> None:
    """The OpenSSL inside `cryptography` finds the system's roots only on Linux."""
    context.set_default_verify_paths()
    if sys.platform != "linux":
        system = ssl.create_default_context()  # which reads Windows' store
        with contextlib.suppress(OSError):
            if sys.platform == "darwin":
                system.load_verify_locations("/etc/ssl/cert.pem")
        store = context.get_cert_store()
        assert store is not None
        for root in system.get_ca_certs(binary_form=True):
            with contextlib.suppress(crypto.Error):
                store.add_cert(crypto.load_certificate(crypto.FILETYPE_ASN1, root))
