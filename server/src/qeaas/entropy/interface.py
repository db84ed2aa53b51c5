"""What the rest of the server knows about entropy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol, Self

from qeaas.errors import QeaasError
from qeaas.settings import Settings
from qeaas.textfile import read_token

MAX_DIRECT = 65536
"""The most bytes that one call of `Supply.direct` gives."""

SourceState = Literal["starting", "healthy", "degraded", "quarantined", "missing"]
"""A degraded source only trickles. A missing one is hardware that `auto` no longer finds."""


class SourceError(QeaasError):
    """A source cannot be opened, cannot be read, or has failed a health test."""


class Unavailable(QeaasError):
    """No healthy hardware source has the bytes now; `retry_after` is in seconds."""

    def __init__(self, retry_after: int) -> None:
        super().__init__(f"no healthy hardware source can answer; try again in {retry_after} s")
        self.retry_after = retry_after


@dataclass(frozen=True)
class SourceSettings:
    """The operator's choices. `sources` are specs, in order of preference."""

    sources: tuple[str, ...] = ("auto",)
    min_entropy: float | None = None
    quantis_library: Path | None = None
    feed_kernel: bool = False
    local_socket: Path | None = None
    upstream_token: str | None = field(default=None, repr=False)
    upstream_ca: Path | None = None
    allow_classical: bool = False
    """Towards upstreams: key exchange without ML-KEM, and TLS 1.2."""
    upstream_cert: Path | None = None
    upstream_key: Path | None = None
    upstream_type: str | None = None
    had_hardware: bool = False
    """Whether the server had a source when it last ran, so that `auto` should find one."""

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        token_file = settings.upstream_token_file
        return cls(
            sources=settings.source,
            min_entropy=settings.min_entropy,
            quantis_library=settings.quantis_library,
            feed_kernel=settings.feed_kernel,
            local_socket=settings.local_socket,
            upstream_token=read_token(token_file) if token_file else None,
            upstream_ca=settings.upstream_ca,
            allow_classical=settings.allow_classical or settings.upstream_allow_classical,
            upstream_cert=settings.upstream_cert,
            upstream_key=settings.upstream_key,
            upstream_type=settings.upstream_type,
        )


class Change(NamedTuple):
    """A source entered `state` at the Unix time `at`."""

    at: float
    state: SourceState
    detail: str


class Reading(NamedTuple):
    """A source's rate and estimate at the Unix time `at`."""

    at: float
    rate: float | None
    estimated_entropy: float | None


@dataclass(frozen=True)
class SourceHealth:
    """One hardware source. Entropy is in bits a byte, and `checked_at` is a Unix time."""

    name: str
    state: SourceState
    detail: str
    claimed_entropy: float
    estimated_entropy: float | None
    checked_at: float
    raw_bytes: int = 0
    failures: int = 0
    in_use: bool = False
    """Whether its bytes are served. A degraded source's are, once its start-up tests pass."""
    rate: float | None = None
    """Raw bytes a second, while the server is waiting for them."""
    estimated_by: str | None = None
    """The test that gave the lowest estimate."""
    tested: str | None = None
    """Which bytes the tests see: raw ones, or the source's own processing of them."""
    changes: tuple[Change, ...] = ()
    """The latest changes of state, oldest first."""
    readings: tuple[Reading, ...] = ()
    """One a minute for the last hour, oldest first."""

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        """The reverse of `vars`, after a trip through JSON."""
        history: dict[str, Any] = {
            "changes": tuple(Change(*change) for change in fields["changes"]),
            "readings": tuple(Reading(*reading) for reading in fields["readings"]),
        }
        return cls(**(fields | history))


@dataclass(frozen=True)
class Health:
    """Every hardware source; none when the server has only the OS pool."""

    sources: tuple[SourceHealth, ...] = ()

    @property
    def has_hardware(self) -> bool:
        """Whether a hardware source is configured or expected, healthy or not."""
        return bool(self.sources)

    @property
    def direct_available(self) -> bool:
        return any(source.in_use for source in self.sources)


class Supply(Protocol):
    """Entropy for one event loop. No byte is given out twice."""

    async def direct(self, n: int) -> bytes:
        """Give `n` conditioned bytes from a healthy hardware source, or raise `Unavailable`.

        It gives up within two seconds, and never falls back on the OS pool.
        """

    def mixed(self, n: int) -> bytes:
        """Give `n` bytes of the OS pool combined with the hardware. Never waits or fails."""

    def health(self) -> Health:
        """Give the state of the sources. Never waits."""
