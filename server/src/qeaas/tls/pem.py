"""A certificate chain and its key, as operators keep them."""

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from OpenSSL import SSL

from qeaas.tls import binding

UNUSABLE_PEM = (ValueError, TypeError, UnsupportedAlgorithm, SSL.Error)
"""What `present_pem` raises for a damaged file, a passphrase, or another certificate's key."""


def present_pem(context: SSL.Context, chain_pem: bytes, key_pem: bytes) -> None:
    leaf, *intermediates = x509.load_pem_x509_certificates(chain_pem)
    key = serialization.load_pem_private_key(key_pem, password=None)
    context.use_certificate(leaf)
    for certificate in intermediates:
        context.add_extra_chain_cert(certificate)
    der = key.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    binding.use_private_key(context, der)
    context.check_privatekey()
