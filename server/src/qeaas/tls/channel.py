"""One TLS or DTLS connection as bytes in and bytes out."""

import contextlib

from OpenSSL import SSL

from qeaas.tls import binding
from qeaas.tls.causes import TlsError, interpret


class Channel:
    """`mtu` makes it DTLS. `app_data` is handed to the context's callbacks."""

    __slots__ = ("_pipes", "closed", "connection", "established")

    def __init__(
        self, context: SSL.Context, *, server: bool, mtu: int | None = None, app_data: object = None
    ) -> None:
        self.established = False
        self.closed = False
        self.connection = SSL.Connection(context)
        self._pipes = binding.Pipes(self.connection)
        self.connection.set_app_data(app_data)
        if mtu is not None:
            self.connection.set_ciphertext_mtu(mtu)
        if server:
            self.connection.set_accept_state()
        else:
            self.connection.set_connect_state()

    def feed(self, data: bytes) -> list[bytes]:
        """Take bytes from the peer, and give the content of each record that they complete."""
        pipes = self._pipes
        messages = []
        try:
            if data:
                pipes.put(data)
            if not self.established and not pipes.shake_hands():
                return []
            self.established = True
            while message := pipes.read():
                messages.append(message)
            if message is None:
                self.closed = True
        except SSL.ZeroReturnError:
            self.closed = True
        except SSL.Error as error:
            raise self._failure(error) from None
        return messages

    def feed_hello(self, record: bytes) -> None:
        """As `feed` for a server's first record, but leave room for `early.seal`."""
        try:
            self._pipes.put(record)
            self._pipes.accept_until_flight()
        except SSL.Error as error:
            raise self._failure(error) from None

    def send(self, data: bytes) -> None:
        try:
            while data:
                data = data[self.connection.send(data) :]
        except SSL.Error as error:
            raise self._failure(error) from None

    def retransmit_if_due(self) -> None:
        try:
            self.connection.DTLSv1_handle_timeout()
        except SSL.Error as error:
            raise self._failure(error) from None

    def close(self) -> None:
        """Put close_notify in the output."""
        self.closed = True
        with contextlib.suppress(SSL.Error):
            self.connection.shutdown()

    def output(self) -> bytes:
        """Take what is waiting to go to the peer."""
        return self._pipes.take()

    def _failure(self, error: SSL.Error) -> TlsError:
        self.closed = True
        return interpret(error, self.connection)
