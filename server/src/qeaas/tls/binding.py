"""Every call into the private parts of pyOpenSSL and `cryptography`.

pyOpenSSL has no methods for groups, signature algorithms, pre-shared keys, host names or the
reason of a refused certificate.
"""

import ipaddress
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from cryptography import x509
from cryptography.hazmat.bindings.openssl.binding import Binding
from OpenSSL import SSL, crypto

from qeaas.errors import QeaasError

_ffi: Any = Binding.ffi
_lib: Any = Binding.lib

DTLS1_3_VERSION = 0xFEFC
_MODE_NO_AUTO_CHAIN = 0x8
_WANT_READ, _ZERO_RETURN = _lib.SSL_ERROR_WANT_READ, _lib.SSL_ERROR_ZERO_RETURN
_CHUNK = 1 << 15  # above the largest record
_TLS_CHACHA20_POLY1305_SHA256 = b"\x13\x03"


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.buffer = _ffi.new("char[]", _CHUNK)


_scratch = _Scratch()


class UnsupportedOpenSSL(QeaasError):
    def __init__(self, feature: str) -> None:
        version = SSL.OpenSSL_version(SSL.OPENSSL_VERSION).decode()
        super().__init__(
            f"`cryptography` was built against {version}, which lacks {feature}. Install its "
            "wheel: pip install --force-reinstall --only-binary :all: cryptography"
        )


def new_context(*, datagram: bool, groups: str, signatures: str) -> SSL.Context:
    """Make a context for version 1.3 alone, with no tickets, that never sends its CA."""
    context = SSL.Context(SSL.DTLS_METHOD if datagram else SSL.TLS_METHOD)
    version = DTLS1_3_VERSION if datagram else SSL.TLS1_3_VERSION
    raw = context._context
    supported = {
        "DTLS 1.3": _require_version(context, version),
        "ML-KEM": _lib.SSL_CTX_set1_curves_list(raw, groups.encode()),
        "ML-DSA": _lib.SSL_CTX_set1_sigalgs_list(raw, signatures.encode()),
    }
    if missing := [feature for feature, result in supported.items() if result != 1]:
        _lib.ERR_clear_error()
        raise UnsupportedOpenSSL(" and ".join(missing))
    context.set_options(SSL.OP_NO_TICKET | SSL.OP_NO_QUERY_MTU | SSL.OP_CIPHER_SERVER_PREFERENCE)
    context.set_session_cache_mode(SSL.SESS_CACHE_OFF)
    context.set_mode(_MODE_NO_AUTO_CHAIN)
    return context


def _require_version(context: SSL.Context, version: int) -> bool:
    try:
        context.set_min_proto_version(version)
    except SSL.Error:
        return False
    return True


def use_private_key(context: SSL.Context, der: bytes) -> None:
    """Load a PKCS#8 key. pyOpenSSL takes an ML-DSA key only from a file, or with a warning."""
    key = crypto.load_privatekey(crypto.FILETYPE_ASN1, der)
    if _lib.SSL_CTX_use_PrivateKey(context._context, key._pkey) != 1:
        _lib.ERR_clear_error()
        raise ValueError("the key does not belong to the certificate")


def trust(context: SSL.Context, certificate: x509.Certificate) -> None:
    store = context.get_cert_store()
    assert store is not None
    store.add_cert(crypto.X509.from_cryptography(certificate))


def serve_keys(context: SSL.Context, key_for: Callable[[Any, bytes], bytes]) -> None:
    """Ask `key_for(the connection's app data, identity)` for each pre-shared key."""

    def callback(ssl: Any, identity: Any, out: Any, _room: int) -> int:
        key = key_for(_app_data(ssl), _ffi.string(identity))
        _ffi.memmove(out, key, len(key))
        return len(key)

    signature = "unsigned int (*)(SSL *, char *, unsigned char *, unsigned int)"
    _lib.SSL_CTX_set_psk_server_callback(context._context, _keep(context, signature, callback))


def offer_key(context: SSL.Context, identity: str, key: bytes) -> None:
    name = identity.encode() + b"\0"

    def callback(_ssl: Any, _hint: Any, name_out: Any, name_room: int, out: Any, room: int) -> int:
        if len(name) > name_room or len(key) > room:
            return 0
        _ffi.memmove(name_out, name, len(name))
        _ffi.memmove(out, key, len(key))
        return len(key)

    signature = "unsigned int (*)(SSL *, char *, char *, unsigned, unsigned char *, unsigned)"
    _lib.SSL_CTX_set_psk_client_callback(context._context, _keep(context, signature, callback))


def serve_long_keys(context: SSL.Context, key_for: Callable[[Any, bytes], bytes]) -> None:
    """As `serve_keys`, which OpenSSL does not ask about an identity of over 256 bytes."""

    def callback(ssl: Any, identity: Any, length: int, session: Any) -> int:
        key = key_for(_app_data(ssl), _ffi.buffer(identity, length)[:])
        return _fill_session(session, ssl, key)

    signature = "int (*)(SSL *, unsigned char *, size_t, SSL_SESSION **)"
    kept = _keep(context, signature, callback)
    _lib.SSL_CTX_set_psk_find_session_callback(context._context, kept)


def offer_fresh_keys(context: SSL.Context, make: Callable[[], tuple[bytes, bytes]]) -> None:
    """Ask `make` for an identity of any length and its key, once for each connection."""
    offers: WeakKeyDictionary[SSL.Connection, tuple[Any, bytes]] = WeakKeyDictionary()

    def callback(ssl: Any, _hash: Any, identity_out: Any, length_out: Any, session: Any) -> int:
        connection = SSL.Connection._reverse_mapping[ssl]
        if connection not in offers:  # a second hello repeats the first one's
            identity, key = make()
            offers[connection] = _ffi.from_buffer("unsigned char[]", identity), key
        buffer, key = offers[connection]
        identity_out[0], length_out[0] = buffer, len(buffer)
        return _fill_session(session, ssl, key)

    signature = "int (*)(SSL *, EVP_MD *, unsigned char **, size_t *, SSL_SESSION **)"
    kept = _keep(context, signature, callback)
    _lib.SSL_CTX_set_psk_use_session_callback(context._context, kept)


def _fill_session(out: Any, ssl: Any, key: bytes) -> int:
    """OpenSSL takes the session over. Its suite only names the hash that the key is bound to."""
    session = _lib.Cryptography_SSL_SESSION_new()
    suite = _lib.SSL_CIPHER_find(ssl, _TLS_CHACHA20_POLY1305_SHA256)
    if (
        session
        and _lib.SSL_SESSION_set1_master_key(session, key, len(key))
        and _lib.SSL_SESSION_set_cipher(session, suite)
        and _lib.SSL_SESSION_set_protocol_version(session, DTLS1_3_VERSION)
    ):
        out[0] = session
        return 1
    _lib.SSL_SESSION_free(session)
    return 0


def verify_clients(
    context: SSL.Context, accept: Callable[[Any, x509.Certificate], bool], *, required: bool
) -> None:
    """Ask `accept(app data, certificate)` about each valid one; tell the others "revoked".

    pyOpenSSL's own callback can refuse a certificate, but cannot choose the alert.
    """

    def callback(valid: int, store: Any) -> int:
        if not valid or _lib.X509_STORE_CTX_get_error_depth(store) > 0:
            return valid
        ssl = _lib.X509_STORE_CTX_get_ex_data(store, _lib.SSL_get_ex_data_X509_STORE_CTX_idx())
        raw = _lib.X509_STORE_CTX_get_current_cert(store)
        _lib.X509_up_ref(raw)
        if accept(_app_data(ssl), crypto.X509._from_raw_x509_ptr(raw).to_cryptography()):
            return 1
        _lib.X509_STORE_CTX_set_error(store, SSL.X509VerificationCodes.ERR_CERT_REVOKED)
        return 0

    mode = SSL.VERIFY_PEER | (SSL.VERIFY_FAIL_IF_NO_PEER_CERT if required else 0)
    signature = "int (*)(int, X509_STORE_CTX *)"
    _lib.SSL_CTX_set_verify(context._context, mode, _keep(context, signature, callback))


def expect_host(context: SSL.Context, host: str) -> None:
    """Accept only a server certificate that names `host`."""
    parameters = _lib.SSL_CTX_get0_param(context._context)
    try:
        address = ipaddress.ip_address(host).packed
    except ValueError:
        name = host.rstrip(".").encode()
        result = _lib.X509_VERIFY_PARAM_set1_host(parameters, name, len(name))
    else:
        result = _lib.X509_VERIFY_PARAM_set1_ip(parameters, address, len(address))
    if result != 1:
        _lib.ERR_clear_error()
        raise ValueError(f"{host!r} cannot be the name in a certificate")


class Pipes:
    """A connection's memory buffers and its steps, without pyOpenSSL's exception for "not yet".

    That exception and the wrappers around it cost a tenth of a handshake. Faults still raise.
    """

    __slots__ = ("_connection", "_from_ssl", "_into_ssl", "_ssl")

    def __init__(self, connection: SSL.Connection) -> None:
        self._connection = connection
        self._ssl = connection._ssl
        self._into_ssl, self._from_ssl = connection._into_ssl, connection._from_ssl

    def put(self, data: bytes) -> None:
        if _lib.BIO_write(self._into_ssl, data, len(data)) != len(data):
            raise MemoryError

    def take(self) -> bytes:
        """Give what is waiting to go to the peer."""
        data, buffer = b"", _scratch.buffer
        while (size := _lib.BIO_read(self._from_ssl, buffer, _CHUNK)) > 0:
            data += _ffi.unpack(buffer, size)
            if size < _CHUNK:
                break
        return data

    def shake_hands(self) -> bool:
        """Say whether the handshake is done."""
        return self._went_on(_lib.SSL_do_handshake(self._ssl))

    def accept_until_flight(self) -> None:
        """As `shake_hands` for a first hello, but stop where `write_early` is allowed.

        The contexts accept no early data, so this reads none.
        """
        self._went_on(_lib.SSL_read_early_data(self._ssl, _scratch.buffer, 1, _ffi.new("size_t *")))

    def read(self) -> bytes | None:
        """Give the next record's content, nothing if none is whole, or None after close_notify."""
        buffer = _scratch.buffer
        if (size := _lib.SSL_read(self._ssl, buffer, _CHUNK)) > 0:
            data: bytes = _ffi.unpack(buffer, size)
            _ffi.memmove(buffer, bytes(size), size)
            return data
        if _lib.SSL_get_error(self._ssl, size) == _ZERO_RETURN:
            return None
        self._went_on(size)
        return b""

    def _went_on(self, result: int) -> bool:
        if self._connection._callback_problems or (
            result <= 0 and _lib.SSL_get_error(self._ssl, result) != _WANT_READ
        ):
            self._connection._raise_ssl_error(self._ssl, result)
        return result > 0


def write_early(connection: SSL.Connection, data: bytes) -> bool:
    """Only `early.seal` may call this, since what it writes may be plaintext."""
    if _lib.SSL_write_early_data(connection._ssl, data, len(data), _ffi.new("size_t *")) == 1:
        return True
    _lib.ERR_clear_error()
    return False


def used_key(connection: SSL.Connection) -> bool:
    """Whether the handshake was authenticated by a pre-shared key."""
    return bool(_lib.SSL_session_reused(connection._ssl))


def verify_result(connection: SSL.Connection) -> tuple[int, str]:
    """Why the peer's certificate was refused, as a code and in words."""
    result = _lib.SSL_get_verify_result(connection._ssl)
    return result, _ffi.string(_lib.X509_verify_cert_error_string(result)).decode()


def _app_data(ssl: Any) -> Any:
    return SSL.Connection._reverse_mapping[ssl].get_app_data()


def _keep(context: SSL.Context, signature: str, function: Callable[..., int]) -> Any:
    """Make a C callback that lives as long as `context`."""
    callback = _ffi.callback(signature, function)
    context.set_app_data([callback, context.get_app_data()])
    return callback
