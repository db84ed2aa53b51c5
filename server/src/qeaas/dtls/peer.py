"""One client of the DTLS server: what each record does to it. It knows of no other peer."""

from enum import StrEnum, auto

from OpenSSL import SSL

from qeaas.dtls import states
from qeaas.dtls.flights import Flights, Send
from qeaas.dtls.states import PeerEvent, PeerState
from qeaas.service.attempts import Attempt, KeyEnded, NotAdmitted
from qeaas.service.callers import Caller
from qeaas.service.gate import Gate
from qeaas.service.metrics import Result
from qeaas.tls import early, records
from qeaas.tls.causes import Alert, Fault, TlsError
from qeaas.tls.channel import Channel
from qeaas.tls.hello import Hello, carries_hello

_MAX_RECORDS = 1 << 24  # under AES-GCM's limit for one key (RFC 9147 section 4.5.3)
_MAX_FORGERIES = 1 << 36  # the same section; OpenSSL does not say which records fail, so all count
_ASTRAY = "its second hello does not answer our retry request, so it must start again"
_EARLY_HEAD = bytes.fromhex("50450000ff")  # CoAP: NON, 2.05, no token, then the payload


class Lane(StrEnum):
    """Handshakes of one kind, which have their own share of the room."""

    KEY = auto()
    """It names an enrolled key."""
    KEM = auto()
    """It encapsulates to the server's own key, as anyone can."""
    COOKIE = auto()
    """Any other, a replay, or one too many of an identity. It must return a cookie."""


class Claim(StrEnum):
    """How good a claim a handshake has to its place."""

    SERVED = auto()
    """It has said that our flight is its whole refill, so only our count needs its Finished."""
    UNPROVEN = auto()
    PROVEN = auto()
    """It has shown its address or its key."""


_FIRST_STATES = {
    Lane.KEY: PeerState.KEY_NAMED,
    Lane.KEM: PeerState.KEM_OFFERED,
    Lane.COOKIE: PeerState.UNPROVEN,
}


class Peer:
    """Any method may change `state`, and the server then files the peer by it."""

    __slots__ = (
        "__weakref__",
        "_brief",
        "_early",
        "_flights",
        "_gate",
        "_held",
        "_received",
        "_sent",
        "_unasked",
        "attempt",
        "caller",
        "channel",
        "heard_at",
        "identity",
        "lane",
        "random",
        "state",
    )

    caller: Caller
    """Who it is, from the moment that it is admitted."""

    def __init__(
        self,
        lane: Lane,
        attempt: Attempt,
        hello: Hello,
        *,
        context: SSL.Context,
        gate: Gate,
        mtu: int,
        send: Send,
    ) -> None:
        self.lane = lane
        self.state = _FIRST_STATES[lane]
        self.attempt = attempt
        self.random, self.identity = hello.random, hello.identity
        self.heard_at = attempt.started
        self.channel = Channel(context, server=True, mtu=mtu, app_data=attempt)
        # A hello with no key share is retried anyway, and wolfSSL adds one only beside a cookie.
        if cookie := lane is Lane.COOKIE or not hello.has_key_share or attempt.needs_retry:
            assert SSL.OP_COOKIE_EXCHANGE  # only other TLS libraries lack it
            self.channel.connection.set_options(SSL.OP_COOKIE_EXCHANGE)
        self._gate = gate
        self._flights = Flights(self.channel, mtu, send)
        self._sent = self._received = 0
        self._unasked = False  # it is admitted, has sent no message, and is not yet counted
        self._early = hello.early if lane is Lane.KEY and not cookie else 0
        self._brief = hello.brief and self._early == hello.early  # our flight is all that it needs
        self._held = b""

    @property
    def claim(self) -> Claim:
        if self.state in states.REFUSED:
            return Claim.UNPROVEN
        if self._brief and self.state in states.HAS_KEYS:
            return Claim.SERVED
        proven = self.lane is Lane.KEY or self.state in states.VALIDATED
        return Claim.PROVEN if proven else Claim.UNPROVEN

    def take_first_hello(self, record: bytes, hello: Hello) -> None:
        """OpenSSL verifies it and writes its answer, which `answer_first_hello` then sends."""
        if self.state is PeerState.GONE:
            return
        self._flights.credit(record)
        try:
            if self._early:
                self.channel.feed_hello(record)
            else:
                self.channel.feed(record)
        except TlsError as error:
            if hello.doubtful:
                self.drop()  # and it sends the hello again
            else:
                self._refuse(error)

    def answer_first_hello(self) -> None:
        if self.state is PeerState.GONE:
            return
        if not (output := self.channel.output()):
            self.abandon(Result.ERROR, "its hello is malformed")  # OpenSSL has passed it over
        elif self._early and records.ends_encrypted(output):
            self._held = output
            self._move(PeerEvent.FLIGHT_HELD)
        elif self._flights.send_flight(output):
            self._move(PeerEvent.FLIGHT_SENT)
        else:  # a retry request
            self._early, self._brief = 0, False

    def take_plaintext(self, record: bytes, hello: Hello | None, now: float) -> None:
        if self.state not in states.HALF_OPEN or self.state is PeerState.KEY_HELD:
            return  # nothing unauthenticated may touch an open connection
        if record[0] == records.ALERT or carries_hello(record):
            self._flights.credit(record)
            self._handshake(record, hello, now, answer=True)
        elif record[0] == records.ACK:
            # wolfSSL sends one when it cannot decrypt yet. OpenSSL would fail the handshake on it.
            self._flights.credit(record)
            self._flights.answer(record, None, now)

    def take_encrypted(self, record: bytes, now: float, *, latest: bool) -> list[bytes]:
        """Give the messages in a record, which may be meant for another peer at this address.

        Only the `latest` handshake there is credited with a record that it cannot read, or answers.
        """
        if self.state not in states.HAS_KEYS:
            return []
        self._received += 1
        if self._received > _MAX_FORGERIES:
            self.close()
            return []
        if self.state in states.OPEN:
            messages = self._decrypt(record)
        else:
            if latest:
                self._flights.credit(record)
            messages = self._handshake(record, None, now, answer=latest)
        if messages:
            self._unasked = False
        if self.state in states.OPEN and self.channel.closed:  # by close_notify
            self.drop()
        elif messages:
            self.heard_at = now
            self._refresh()
        return messages

    def release_flight(self, data: bytes | None) -> None:
        """Send the flight that was held, with these direct bytes if that is safe."""
        if self.state is not PeerState.KEY_HELD:
            return
        record = b""
        if data and not self.attempt.failure:
            record = early.seal(self.channel, self._held, _EARLY_HEAD + data)
        if not record:
            self._early, self._brief = 0, False
        self._flights.send_flight(self._held, record)
        self._held = b""
        self._move(PeerEvent.FLIGHT_SENT)

    def flush(self) -> None:
        """Send the ACKs that an open connection owes."""
        if self.state in states.OPEN:
            self._flights.flush()

    def send(self, message: bytes) -> None:
        if self.state not in states.OPEN:
            return
        try:
            self.channel.send(message)
        except TlsError:
            self.drop()
            return
        self._flights.flush()
        self._sent += 1
        if self._sent >= _MAX_RECORDS:
            self.close()

    def retransmit_if_due(self) -> None:
        try:
            self.channel.retransmit_if_due()
        except TlsError as error:
            self._refuse(error)
        else:
            self._flights.flush_retransmission()

    def review(self) -> None:
        """Close the connection if its device has been revoked. A handshake fails at its end."""
        try:
            self._gate.confirm(self.attempt.caller)
        except NotAdmitted as failure:
            self.attempt.failure = failure.with_traceback(None)
            if self.state in states.OPEN:
                if not isinstance(failure, KeyEnded):  # its close_notify may only have been lost
                    self._gate.report(self.attempt, failure)
                self.close()

    def count_if_unasked(self) -> None:
        """A peer that asks for nothing has had its refill from the handshake."""
        if self._unasked:
            self._unasked = False
            if self._early:
                self._gate.usage.refilled(self.caller, "handshake")
            else:
                self._gate.usage.refilled_by_handshake(self.caller)

    def abandon(self, result: Result, reason: str) -> None:
        """Give up a handshake without a word to the peer."""
        if self.state in states.HANDSHAKING:
            self._gate.refuse(self.attempt, NotAdmitted(result, reason))
        self.drop()

    def close(self) -> None:
        """End it with close_notify."""
        self.channel.close()
        self._flights.flush()
        self.drop()

    def drop(self) -> None:
        self.count_if_unasked()
        self._move(PeerEvent.ENDED)

    def _handshake(
        self, record: bytes, hello: Hello | None, now: float, *, answer: bool
    ) -> list[bytes]:
        """Give the messages that were waiting behind Finished, if this record is that."""
        if self.state in states.REFUSED:
            self._flights.repeat()
            return []
        try:
            messages = self._feed(record)
            if self.state not in states.HAS_KEYS:
                self._gate.convict(self.attempt)
            if self.channel.established:
                self._admit(now)
                return messages
            if self.channel.closed:
                raise NotAdmitted(Result.ERROR, "it closed the connection during the handshake")
        except (TlsError, NotAdmitted) as error:
            if self._retry_went_astray(hello, error):
                self._refuse(NotAdmitted(Result.ERROR, _ASTRAY), Alert.INTERNAL_ERROR)
            else:
                self._refuse(error)
            return []
        if (
            answer
            and self._flights.answer(record, hello, now)
            and self.state not in states.HAS_KEYS
        ):
            self._move(PeerEvent.FLIGHT_SENT)
        return []

    def _retry_went_astray(self, hello: Hello | None, error: TlsError | NotAdmitted) -> bool:
        """The first hello has verified, so it is not the key that is wrong.

        The client has met a damaged retry request, or one from a handshake that we have forgotten.
        OpenSSL's alert for either would read as a wrong key.
        """
        return (
            isinstance(error, TlsError)
            and error.cause in (Fault.WRONG_KEY, Fault.WRONG_COOKIE)
            and self.state not in states.HAS_KEYS
            and not self.attempt.failure
            and (hello is None or hello.sequence > 0)
        )

    def _feed(self, record: bytes) -> list[bytes]:
        """A cookie counts even if the hello that returns it is then refused."""
        try:
            return self.channel.feed(record)
        finally:
            if self.attempt.cookie.returned and self.state not in states.VALIDATED:
                self._move(PeerEvent.COOKIE_RETURNED)

    def _decrypt(self, record: bytes) -> list[bytes]:
        try:
            return self.channel.feed(record)
        except TlsError:
            self._flights.flush()  # its alert
            self.drop()
            return []

    def _refresh(self) -> None:
        """So that the very next request meets a rotation, or the end of its key."""
        if self.state is PeerState.ENROLLED:
            try:
                self.caller = self._gate.current(self.caller)
            except KeyEnded:
                self.close()

    def _admit(self, now: float) -> None:
        self.caller = self._gate.admit(self.attempt, self.channel.connection)
        self.heard_at = now
        self._unasked = not self.caller.joining
        if self._early:
            self._gate.usage.served_early(self.caller, self._early)
        self._flights.forget()
        anonymous = self.caller.anonymous
        self._move(PeerEvent.ADMITTED_ANONYMOUS if anonymous else PeerEvent.ADMITTED_ENROLLED)

    def _refuse(self, error: TlsError | NotAdmitted, alert: Alert | None = None) -> None:
        self._gate.refuse(self.attempt, error)
        if isinstance(error, NotAdmitted):
            self.channel.output()  # the ACK of a Finished that OpenSSL took and we do not
            self.channel.close()
        if isinstance(error, KeyEnded) and self.state not in states.HAS_KEYS:
            alert = Alert.UNKNOWN_PSK_IDENTITY
        self._flights.send_alert(alert and records.fatal_alert(alert.value))
        self._move(PeerEvent.REFUSED)

    def _move(self, event: PeerEvent) -> None:
        self.state = states.after(self.state, event)
        if self.state in states.VALIDATED:
            self._flights.lift_limit()
