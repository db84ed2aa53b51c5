"""The states of a peer, and every transition between them.

A first hello leads to UNPROVEN, or to KEY_NAMED if it names an enrolled key and is no replay:

    UNPROVEN --cookie--> VALIDATED --flight--> ANSWERED ------admitted--> ANONYMOUS or ENROLLED
                          ^     |                 |                         ^
                          |     +-> HELLO_REFUSED +-> FINISHED_REFUSED      |
    KEY_NAMED --cookie----+                                                 |
        +-------------------------flight-----> KEY_ANSWERED --admitted------+
        +-------held-----> KEY_HELD --flight------^

A hello that encapsulates to the server's own key has a way apart. Anyone can make one, so with a
cookie or without, it never takes the place of a handshake above:

    KEM_OFFERED --flight--> KEM_ANSWERED --admitted--> ANONYMOUS

Every state can end in GONE. Nothing here sends, waits or logs.
"""

from enum import StrEnum, auto


class PeerState(StrEnum):
    UNPROVEN = auto()
    """It has been asked for a cookie."""
    KEY_NAMED = auto()
    """It needs no cookie, since the answer to a key is smaller than the hello.

    It is asked for one all the same if its key is being rotated, or has been.
    """
    KEY_HELD = auto()
    """Our flight is written, and waits for the direct bytes that are to go with it."""
    VALIDATED = auto()
    """It has returned its cookie, so its address is its own."""
    KEY_ANSWERED = auto()
    """Our flight has gone to an address that is not validated. Its Finished is due."""
    ANSWERED = auto()
    """Our flight has gone to a validated address. Its Finished is due."""
    KEM_OFFERED = auto()
    """It needs no cookie either, but has shown nothing about itself."""
    KEM_ANSWERED = auto()
    """Our flight has gone to it, and its Finished is due."""
    HELLO_REFUSED = auto()
    """It is kept only to be sent its alert again, if it repeats its hello."""
    FINISHED_REFUSED = auto()
    """The same, but it has keys, so it may repeat its Finished too."""
    ANONYMOUS = auto()
    """The connection is open, to a client that has proved nothing."""
    ENROLLED = auto()
    """The connection is open, to an enrolled device or the operator."""
    GONE = auto()


class PeerEvent(StrEnum):
    COOKIE_RETURNED = auto()
    FLIGHT_HELD = auto()
    FLIGHT_SENT = auto()
    """We have sent ServerHello and all that follows it, so both sides have handshake keys."""
    ADMITTED_ANONYMOUS = auto()
    ADMITTED_ENROLLED = auto()
    REFUSED = auto()
    """OpenSSL or the gate has failed the handshake."""
    ENDED = auto()
    """It has closed, failed while open, timed out, or been pushed out."""


_S, _E = PeerState, PeerEvent
_ADMISSION = {_E.ADMITTED_ANONYMOUS: _S.ANONYMOUS, _E.ADMITTED_ENROLLED: _S.ENROLLED}

# A refusal is remembered only for a validated address. Any other's next hello is refused afresh.
TRANSITIONS: dict[PeerState, dict[PeerEvent, PeerState]] = {
    _S.UNPROVEN: {
        _E.COOKIE_RETURNED: _S.VALIDATED,
        _E.FLIGHT_SENT: _S.GONE,  # should OpenSSL ever go on without the cookie, we do not
        _E.REFUSED: _S.GONE,
    },
    _S.KEY_NAMED: {
        _E.COOKIE_RETURNED: _S.VALIDATED,  # from a retry for another key share
        _E.FLIGHT_HELD: _S.KEY_HELD,
        _E.FLIGHT_SENT: _S.KEY_ANSWERED,
        _E.REFUSED: _S.GONE,
    },
    _S.KEY_HELD: {_E.FLIGHT_SENT: _S.KEY_ANSWERED},
    _S.VALIDATED: {_E.FLIGHT_SENT: _S.ANSWERED, _E.REFUSED: _S.HELLO_REFUSED},
    _S.KEY_ANSWERED: {**_ADMISSION, _E.REFUSED: _S.GONE},
    _S.ANSWERED: {**_ADMISSION, _E.REFUSED: _S.FINISHED_REFUSED},
    _S.KEM_OFFERED: {
        _E.COOKIE_RETURNED: _S.KEM_OFFERED,
        _E.FLIGHT_SENT: _S.KEM_ANSWERED,
        _E.REFUSED: _S.GONE,
    },
    _S.KEM_ANSWERED: {
        _E.COOKIE_RETURNED: _S.KEM_ANSWERED,
        _E.ADMITTED_ANONYMOUS: _S.ANONYMOUS,
        _E.REFUSED: _S.GONE,
    },
    _S.HELLO_REFUSED: {},
    _S.FINISHED_REFUSED: {},
    _S.ANONYMOUS: {},
    _S.ENROLLED: {},
    _S.GONE: {},
}
for _moves in TRANSITIONS.values():
    _moves[_E.ENDED] = _S.GONE

OPEN = frozenset({_S.ANONYMOUS, _S.ENROLLED})
REFUSED = frozenset({_S.HELLO_REFUSED, _S.FINISHED_REFUSED})
PROVEN = frozenset({_S.KEY_NAMED, _S.VALIDATED, _S.KEY_ANSWERED, _S.ANSWERED})
"""A handshake that has named a key or returned its cookie."""
KEM = frozenset({_S.KEM_OFFERED, _S.KEM_ANSWERED})
HANDSHAKING = PROVEN | KEM | {_S.UNPROVEN, _S.KEY_HELD}
HALF_OPEN = HANDSHAKING | REFUSED
HAS_KEYS = OPEN | {_S.KEY_ANSWERED, _S.KEM_ANSWERED, _S.ANSWERED, _S.FINISHED_REFUSED}
"""In any other state OpenSSL would read an encrypted record as plaintext, and fail on it."""
VALIDATED = OPEN | REFUSED | {_S.VALIDATED, _S.ANSWERED}
"""In any other the address may be forged, so what goes to it is limited (RFC 9147 section 5.1)."""


def after(state: PeerState, event: PeerEvent) -> PeerState:
    """Give the next state. An event that cannot happen in `state` is our fault, not the peer's."""
    try:
        return TRANSITIONS[state][event]
    except KeyError:
        raise RuntimeError(f"a peer that is {state} cannot have {event}") from None
