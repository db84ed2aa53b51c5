"""One DTLS connection on the server: its flights, their retransmission, and its byte budget."""

from collections.abc import Callable

from OpenSSL import SSL

from qeaas.service.gate import Attempt, Caller
from qeaas.tls import binding, records
from qeaas.tls.channel import Channel
from qeaas.tls.hello import Hello

Send = Callable[[bytes], None]

_AMPLIFICATION = 3  # RFC 9147 section 5.1
_MAX_RESENDS = 12
_RESEND_PAUSE = 0.05  # one loss can draw an ACK for every record that follows it
_LARGEST_ACK = 400
_DEVICE_QUEUE = 6  # datagrams that an ESP32 holds


class Peer:
    """OpenSSL retransmits only on its own timer, which starts at a second and cannot be set.

    So the last flight is kept, and goes out again as soon as the peer shows that it lacks it.
    """

    __slots__ = (
        "_answered",
        "_budget",
        "_flight",
        "_flight_state",
        "_mtu",
        "_resends",
        "_resent_at",
        "_send",
        "_turns",
        "attempt",
        "caller",
        "channel",
        "has_keys",
        "heard_at",
        "random",
        "records_received",
        "records_sent",
        "replies",
        "superseded",
    )

    def __init__(
        self, context: SSL.Context, attempt: Attempt, random: bytes, mtu: int, send: Send
    ) -> None:
        self.channel = Channel(context, server=True, mtu=mtu, app_data=attempt)
        self.attempt = attempt
        self.random = random
        self.caller: Caller | None = None
        self.heard_at = attempt.started
        self.superseded = False
        self.has_keys = False
        self.records_sent = self.records_received = 0
        self.replies: dict[bytes, tuple[float, bytes | None]] = {}
        self._mtu = mtu
        self._send = send
        self._budget = 0
        self._answered = -1
        self._flight: list[bytes] = []
        self._flight_state: bytes | None = None
        self._resends = _MAX_RESENDS
        self._resent_at = 0.0
        self._turns = 0

    def require_cookie(self) -> None:
        binding.require_cookie(self.channel.connection)

    def credit(self, record: bytes) -> None:
        """An encrypted record reaches every handshake at its address, but pays only once."""
        if not (self.superseded and records.is_encrypted(record)):
            self._budget += _AMPLIFICATION * len(record)

    def answer(self, record: bytes, hello: Hello | None, now: float) -> None:
        """Send what a record of an unfinished handshake calls for."""
        if flight := self._take_output():
            self._transmit(flight)
            if not records.is_encrypted(record):
                self._flight, self._answered = flight, self._answered + 1
                self._flight_state = self.channel.connection.get_state_string()
                self.has_keys |= records.is_encrypted(records.split(flight[-1])[-1])
        elif hello:
            if hello.sequence == self._answered:
                self._resend(self._flight)
        elif self._acknowledges_part(record) and now - self._resent_at >= _RESEND_PAUSE:
            self._resent_at = now
            self._resend(self._next_turn() if records.is_encrypted(record) else self._flight)

    def _next_turn(self) -> list[bytes]:
        """The flight for a peer that can encrypt, and so has its first datagram.

        A full receive queue loses the tail, so each turn starts one queue's length further on.
        """
        rest = self._flight[1:]
        self._turns += 1
        start = (self._turns * _DEVICE_QUEUE - 1) % len(rest) if rest else 0
        return rest[start:] + rest[:start]

    def repeat_refusal(self) -> None:
        self._resend(self._flight)

    def refuse(self) -> None:
        """Send OpenSSL's alert, and keep it in case it is lost."""
        self._flight = self._take_output()
        self._transmit(self._flight)

    def establish(self, caller: Caller) -> None:
        self.caller = caller
        self.attempt.address_validated = True
        self._flight = []

    def flush(self) -> None:
        self._transmit(self._take_output())

    def _acknowledges_part(self, record: bytes) -> bool:
        """An ACK is encrypted, so it is known by being small and by moving nothing forward."""
        if not records.is_encrypted(record):
            return record[0] == records.ACK
        if len(record) > _LARGEST_ACK:  # the peer's certificate: it has all of our flight
            self._flight_state = None
        return self._flight_state == self.channel.connection.get_state_string()

    def _resend(self, datagrams: list[bytes]) -> None:
        if self._resends and datagrams:
            self._resends -= 1
            self._transmit(datagrams)

    def _take_output(self) -> list[bytes]:
        output = self.channel.output()
        if len(output) > self._mtu:
            return records.pack(records.split(output), self._mtu)
        return [output] if output else []

    def _transmit(self, datagrams: list[bytes]) -> None:
        if not self.attempt.address_validated:
            size = sum(map(len, datagrams))
            if size > self._budget:
                return
            self._budget -= size
        for datagram in datagrams:
            self._send(datagram)
