"""What goes out to one peer: datagrams, their retransmission, and the bound on their bytes."""

import math
from collections.abc import Callable

from qeaas.tls import records
from qeaas.tls.channel import Channel
from qeaas.tls.hello import Hello

Send = Callable[[bytes], None]

_AMPLIFICATION = 3  # RFC 9147 section 5.1
_MAX_RESENDS = 24
_RESEND_PAUSE = 0.05  # one loss can draw an ACK for every record that follows it
_LARGEST_ACK = 400
_DEVICE_QUEUE = 6  # datagrams that an ESP32 holds


class Flights:
    """OpenSSL retransmits only on its own timer, which starts at a second and cannot be set.

    So the last flight is kept, and goes out again as soon as the peer shows that it lacks it.
    """

    __slots__ = (
        "_answered",
        "_budget",
        "_channel",
        "_has_early",
        "_last",
        "_mtu",
        "_resends",
        "_resent_at",
        "_send",
        "_stage",
        "_turns",
    )

    def __init__(self, channel: Channel, mtu: int, send: Send) -> None:
        self._channel = channel
        self._mtu = mtu
        self._send = send
        self._budget = 0.0
        self._last: list[bytes] = []
        self._has_early = False
        self._answered = -1  # the sequence number of the hello that the last flight answers
        self._stage: bytes | None = None  # where OpenSSL stood after it
        self._resends = _MAX_RESENDS
        self._resent_at = 0.0
        self._turns = 0

    def credit(self, record: bytes) -> None:
        self._budget += _AMPLIFICATION * len(record)

    def lift_limit(self) -> None:
        self._budget = math.inf

    def flush(self) -> None:
        """Send what OpenSSL has written."""
        if output := self._channel.output():
            self._transmit(self._pack(output))

    def flush_retransmission(self) -> None:
        if output := self._channel.output():
            self._retransmit(output)

    def answer(self, record: bytes, hello: Hello | None, now: float) -> bool:
        """Send what a record of a handshake calls for. Say if that was our encrypted flight."""
        if output := self._channel.output():
            if records.is_encrypted(record):
                self._transmit(self._pack(output))
            elif self._is_old(output):
                self._retransmit(output)
            else:
                return self.send_flight(output)
        elif hello:
            if hello.sequence == self._answered:
                self.repeat()
        elif self._acknowledges_part(record) and now - self._resent_at >= _RESEND_PAUSE:
            self._resent_at = now
            self._resend(self._next_turn() if records.is_encrypted(record) else self._last)
        return False

    def send_flight(self, output: bytes, early: bytes = b"") -> bool:
        """Send and keep the answer to a hello. Say if it was our encrypted flight.

        A record of `early` data shares a datagram with Finished, so a peer need not wait for it.
        """
        parts = records.split(output)
        parts[-1] += early
        whole = output + early
        self._last = [whole] if len(whole) <= self._mtu else records.pack(parts, self._mtu)
        self._answered += 1
        self._has_early = bool(early)
        self._stage = self._channel.connection.get_state_string()
        self._transmit(self._last)
        return records.is_encrypted(parts[-1])

    def send_alert(self, ours: bytes | None = None) -> None:
        """Send OpenSSL's alert or ours, and keep it as the last flight in case it is lost."""
        self._last = [ours] if ours else self._pack(self._channel.output())
        self._transmit(self._last)

    def repeat(self) -> None:
        self._resend(self._last)

    def forget(self) -> None:
        self._last = []

    def _retransmit(self, output: bytes) -> None:
        """OpenSSL's copy of a flight would lack the early data."""
        self._transmit(self._last if self._has_early else self._pack(output))

    def _is_old(self, output: bytes) -> bool:
        """Once OpenSSL's timer has run out, any record makes it write its last flight again."""
        return records.ends_encrypted(output) == records.ends_encrypted(b"".join(self._last))

    def _next_turn(self) -> list[bytes]:
        """The flight for a peer that can encrypt, and so has its first datagram.

        A full receive queue loses the tail, so each turn starts one queue's length further on.
        """
        rest = self._last[1:]
        self._turns += 1
        start = (self._turns * _DEVICE_QUEUE - 1) % len(rest) if rest else 0
        return rest[start:] + rest[:start]

    def _acknowledges_part(self, record: bytes) -> bool:
        """An ACK is encrypted, so it is known by being small and by moving nothing forward."""
        if not records.is_encrypted(record):
            return record[0] == records.ACK
        if len(record) > _LARGEST_ACK:  # the peer's certificate: it has all of our flight
            self._stage = None
        return self._stage == self._channel.connection.get_state_string()

    def _resend(self, datagrams: list[bytes]) -> None:
        if self._resends and datagrams:
            self._resends -= 1
            self._transmit(datagrams)

    def _pack(self, output: bytes) -> list[bytes]:
        if len(output) > self._mtu:
            return records.pack(records.split(output), self._mtu)
        return [output] if output else []

    def _transmit(self, datagrams: list[bytes]) -> None:
        if self._budget != math.inf:
            size = sum(map(len, datagrams))
            if size > self._budget:
                return
            self._budget -= size
        for datagram in datagrams:
            self._send(datagram)
