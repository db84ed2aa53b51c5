"""What goes into and comes out of the registry, whichever database holds it.

Times are Unix seconds.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from qeaas.errors import QeaasError
from qeaas.modes import Mode

SILENT_AFTER = 24 * 3600.0
"""A device that has not been heard for this many seconds is silent, unless told otherwise."""

LATEST_TIME = 32_000_000_000
"""Near the year 3000, after which Windows prints no date. A later time is taken for damage."""

LOGGED_IDENTITY = 16
"""The log prints this many characters of an identity, and `revoke` takes them for the whole."""


class StateError(QeaasError):
    """The state folder cannot be read or written."""


class NotCaughtUp(StateError):
    """An identity is not known here, but another machine may have only just stored it."""


class Scope(StrEnum):
    """What a token may ask for."""

    ALL = "all"
    METRICS = "metrics"


class Terms(NamedTuple):
    """How many boards may join by an invitation, and until when."""

    uses: int
    expires: float


class Device(NamedTuple):
    """One key, certificate, token or invitation, and the device that it belongs to."""

    name: str
    mode: Mode
    identity: str
    """The PSK identity, or the SHA-256 of the certificate or of the token."""
    key: bytes | None
    enrolled: float
    revoked: float | None = None
    """Set whenever the key must be refused."""
    id: str = ""
    """The same through changes of key, and another when a revoked name is used again."""
    scope: Scope = Scope.ALL
    replaced: bool = False
    """The device lives on, and is refused only because this is an old key of it."""
    rotating: bool = False
    """This key works, and its holder is to fetch another."""
    fresh: bool = False
    """This key was handed over the channel, and its first use is not yet recorded."""
    old_key: bytes | None = None
    """The key, if a rotation has ended it. It admits nobody, and only proves a clone."""
    terms: Terms | None = None
    """Those of an invitation that has not been closed."""
    forged: bool = False
    """Its row was written by someone without the state folder, so it admits nobody."""


class Standing(StrEnum):
    """What has become of a name that the registry knows."""

    ENROLLED = "enrolled"
    UNFINISHED = "unfinished"
    """Its enrolment was cut short, so its credentials may never have been handed over."""
    REVOKED = "revoked"


@dataclass(slots=True)
class Activity:
    """What a device has done: in all, or since the last batch was recorded."""

    last_seen: float | None = None
    address: str | None = None
    refills: int = 0
    direct_bytes: int = 0
    mixed_bytes: int = 0
    refused_at: float | None = None
    refusal: str | None = None
    refused_from: str | None = None
    clone_seen: float | None = None
    clone_address: str | None = None


class Row(NamedTuple):
    """A device as an operator may see it, which is without any secret."""

    id: str
    name: str
    mode: Mode
    identity: str | None
    """The PSK identity, for an enrolled key only."""
    scope: Scope
    enrolled: float
    revoked: float | None
    keys: int
    """How many of its keys work now."""
    activity: Activity
    silent: bool
    """Not revoked, and neither seen nor enrolled of late."""
    refused: bool
    """Its latest contact was a refusal."""
    not_rotated: bool = False
    """A rotation was asked for, and it has not yet used a new key."""
    likely_clone: bool = False
    """A key that a rotation had ended was used, and it has not been replaced or revoked since."""
    invitation: str | None = None
    """The name of the invitation that it joined by."""
    mac: str | None = None
    """The MAC address that it gave when it joined."""
    joined_before_as: str | None = None
    """The last device to join with that address before it, which an erased board would leave."""
    joined_again_as: str | None = None
    uses: int | None = None
    """For an invitation: how many boards may join, how many have, and until when."""
    used: int | None = None
    expires: float | None = None


class Page(NamedTuple):
    total: int
    rows: list[Row]


class Counts(NamedTuple):
    """Of devices and tokens, and apart from them, of invitations, whether open or not."""

    enrolled: int
    revoked: int
    silent: int
    refused: int
    never_seen: int
    not_rotated: int = 0
    likely_clone: int = 0
    invitations: int = 0


class Show(StrEnum):
    ALL = "all"
    SILENT = "silent"
    REFUSED = "refused"
    REVOKED = "revoked"
    NOT_ROTATED = "not_rotated"
    LIKELY_CLONE = "likely_clone"
    INVITATIONS = "invitations"


class Order(StrEnum):
    NAME = "name"
    ENROLLED = "enrolled"
    LAST_SEEN = "last_seen"
    ADDRESS = "address"
    REFILLS = "refills"
    BYTES = "bytes"
    REFUSED_AT = "refused_at"


class Event(NamedTuple):
    """A line of the history. `name` is a device's or a source's."""

    at: float
    what: str
    name: str
    detail: str = ""


class Succession(NamedTuple):
    """The identities of a new key and of the one before it, and when each step was taken."""

    new: str
    old: str
    wrapped: bytes
    """The new key, wrapped under the old one (RFC 3394)."""
    asked: float
    issued: float
    used: float | None


class Restored(NamedTuple):
    """What a restore did to the devices, by name."""

    added: list[str]
    rekeyed: list[str]
    revoked: list[str]
    still_revoked: list[str]
    kept: list[str]
    unchanged: int
