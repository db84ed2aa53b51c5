"""A handshake that the gate has yet to decide on, and the ways in which it can be refused."""

import time
from dataclasses import dataclass, field

from qeaas.modes import Mode
from qeaas.network import Address
from qeaas.service.callers import Caller
from qeaas.service.metrics import Result
from qeaas.state.model import Device
from qeaas.tls.cookie import Cookie


class NotAdmitted(Exception):
    """`result` is for programs and the metrics, and the text is for the log."""

    def __init__(self, result: Result, reason: str, device: Device | None = None) -> None:
        super().__init__(reason)
        self.result = result
        self.device = device


class OverRate(NotAdmitted):
    """`wait` is in seconds."""

    def __init__(self, rate: int, wait: int, caller: Caller) -> None:
        flag = "--anonymous-rate" if caller.anonymous else "--rate"
        super().__init__(
            Result.RATE_LIMITED, f"its refills are over {rate} bytes a second ({flag})"
        )
        self.wait = wait


class Undecided(NotAdmitted):
    """Its identity is not known here, but will be in a moment if another machine has stored it."""


class KeyEnded(NotAdmitted):
    """The device has moved on to its next key."""


@dataclass(slots=True)
class Attempt:
    """What one handshake has claimed so far, as OpenSSL's callbacks report it."""

    protocol: str
    address: Address
    started: float = field(default_factory=time.monotonic)
    mode: Mode = Mode.CERTIFICATE
    identity: bytes | None = None
    key: bytes | None = field(default=None, repr=False)
    caller: Caller | None = None
    former: Device | None = None
    """Set, with no `caller`, when `key` is one that a rotation has ended."""
    failure: NotAdmitted | None = None
    cookie: Cookie = field(default_factory=Cookie)

    @property
    def needs_retry(self) -> bool:
        """A retry tells a device to ask for its new key, and tests who names an old one."""
        return bool(self.former or (self.caller and self.caller.rotating))
