"""The cookie by which a client shows that it receives at its address (RFC 9147 section 5.1)."""

import hmac
import secrets


class Cookie:
    """OpenSSL keeps state across the retry, so the value need only be unguessable."""

    _value = b""
    returned = False

    def issue(self) -> bytes:
        self._value = self._value or secrets.token_bytes(16)
        return self._value

    def check(self, value: bytes) -> bool:
        self.returned = bool(self._value) and hmac.compare_digest(self._value, value)
        return self.returned
