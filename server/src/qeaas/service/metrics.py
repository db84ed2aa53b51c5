"""Counters that all workers share, written in Prometheus's text format."""

import bisect
import itertools
from collections.abc import Iterable, MutableSequence
from enum import StrEnum, auto

from qeaas.credentials import PATHS
from qeaas.entropy import Health
from qeaas.modes import HANDSHAKE_MODES
from qeaas.state.model import Counts

PROTOCOLS = ("coaps", "https")
STATUSES = (200, 201, 204, *range(400, 407), 408, 409, 412, 413, 422, 429, 431, 500, 501, 503, 505)
_BOUNDS = (0.0001, 0.0005, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0)


class Result(StrEnum):
    """How a handshake ended."""

    OK = auto()
    UNKNOWN = auto()
    REVOKED = auto()
    CLONE = auto()
    WRONG_KEY = auto()
    ANONYMOUS = auto()
    CLASSICAL = auto()
    BAD_CERTIFICATE = auto()
    TIMEOUT = auto()
    OVERLOAD = auto()
    RATE_LIMITED = auto()
    ERROR = auto()


class Trouble(StrEnum):
    """What can be wrong with the server itself."""

    WORKER = auto()
    """One has ended or hung, and its successor does not serve yet."""
    REGISTRY = auto()
    """It cannot be read."""
    DATABASE = auto()
    """A shared one does not answer, so devices are looked up in what was last read of it."""
    ACTIVITY = auto()
    """It cannot be written."""


REFILL_KINDS = ("handshake", "request")
REFUSALS = (
    *(result for result in Result if result is not Result.OK),
    "forbidden",
    "unavailable",
    "join",
)

_Labels = dict[str, Iterable[object]]
_FAMILIES: dict[str, tuple[str, str, _Labels]] = {
    "entropy_bytes_total": ("counter", "Entropy served.", {"path": PATHS}),
    "refills_total": ("counter", "Times entropy was served.", {"kind": REFILL_KINDS}),
    "refusals_total": ("counter", "Handshakes and requests refused.", {"reason": REFUSALS}),
    "handshakes_total": (
        "counter",
        "Handshakes, by how they ended.",
        {"protocol": PROTOCOLS, "mode": HANDSHAKE_MODES, "result": Result},
    ),
    "requests_total": ("counter", "Requests.", {"protocol": PROTOCOLS, "status": STATUSES}),
    "connections": ("gauge", "Connections.", {"kind": ("coaps", "coaps_half_open", "https")}),
    "devices": ("gauge", "Devices and tokens. The states overlap.", {"state": Counts._fields}),
    "troubles": ("gauge", "Processes with a fault of the server's own.", {"kind": Trouble}),
    "worker_restarts_total": ("counter", "Workers replaced.", {}),
    "request_seconds": ("histogram", "Time to make a reply.", {"protocol": PROTOCOLS}),
    "handshake_seconds": ("histogram", "Time from hello to Finished.", {"protocol": PROTOCOLS}),
}
_HISTOGRAM_CELLS = len(_BOUNDS) + 2  # the buckets, the one above them, and the sum


def _lay_out() -> tuple[dict[tuple[object, ...], int], int]:
    cells, size = {}, 0
    for name, (kind, _, labels) in _FAMILIES.items():
        for values in itertools.product(*labels.values()):
            cells[(name, *values)] = size
            size += _HISTOGRAM_CELLS if kind == "histogram" else 1
    return cells, size


_CELLS, ROW_SIZE = _lay_out()


class Metrics:
    """`table` has a row for each worker and one for their parent. Each writes only its own.

    A series is its family's name followed by its label values, all from the fixed sets above.
    """

    def __init__(self, table: MutableSequence[float], row: int) -> None:
        self._table = table
        self._cells = {series: cell + row * ROW_SIZE for series, cell in _CELLS.items()}

    def add(self, *series: object, amount: int = 1) -> None:
        self._table[self._cells[series]] += amount

    def set(self, *series: object, value: int) -> None:
        self._table[self._cells[series]] = value

    def observe(self, *series: object, seconds: float) -> None:
        first = self._cells[series]
        self._table[first + bisect.bisect_left(_BOUNDS, seconds)] += 1
        self._table[first + _HISTOGRAM_CELLS - 1] += seconds

    def total(self, *series: object) -> int:
        """Add up a counter or a gauge over all workers."""
        return int(sum(self._table[_CELLS[series] :: ROW_SIZE]))

    def troubles(self) -> list[Trouble]:
        return [trouble for trouble in Trouble if self.total("troubles", trouble)]

    def render(self, health: Health) -> str:
        totals = [sum(self._table[cell::ROW_SIZE]) for cell in range(ROW_SIZE)]
        lines = []
        for name, (kind, text, labels) in _FAMILIES.items():
            lines += _heading(name, kind, text)
            for values in itertools.product(*labels.values()):
                cell, named = _CELLS[(name, *values)], dict(zip(labels, values, strict=True))
                if kind == "histogram":
                    lines += _histogram(name, named, totals[cell : cell + _HISTOGRAM_CELLS])
                else:
                    lines.append(_sample(name, named, totals[cell]))
        return "\n".join([*lines, *_source_lines(health), ""])


def _source_lines(health: Health) -> Iterable[str]:
    yield from _heading("direct_available", "gauge", "Whether a hardware source is healthy.")
    yield _sample("direct_available", {}, health.direct_available)
    families = (
        ("source_healthy", "gauge", "Whether the source is in use."),
        ("source_entropy_bits", "gauge", "Latest estimate for a raw byte."),
        ("source_raw_bytes_total", "counter", "Raw bytes read."),
        ("source_failures_total", "counter", "Times quarantined."),
        ("source_raw_bytes_per_second", "gauge", "The source's rate while it is waited for."),
        ("source_entropy_ratio", "gauge", "Latest estimate for a raw bit."),
    )
    readings = {
        s.name: (
            s.in_use,
            s.estimated_entropy,
            s.raw_bytes,
            s.failures,
            s.rate,
            s.estimated_entropy and s.estimated_entropy / 8,
        )
        for s in health.sources
    }
    for column, (name, kind, text) in enumerate(families):
        yield from _heading(name, kind, text)
        for source, values in readings.items():
            if (value := values[column]) is not None:
                yield _sample(name, {"source": source}, value)


def _heading(name: str, kind: str, text: str) -> list[str]:
    return [f"# HELP qeaas_{name} {text}", f"# TYPE qeaas_{name} {kind}"]


def _histogram(name: str, labels: dict[str, object], cells: list[float]) -> list[str]:
    counts = list(itertools.accumulate(cells[:-1]))
    return [
        *(
            _sample(f"{name}_bucket", {**labels, "le": bound}, count)
            for bound, count in zip((*_BOUNDS, "+Inf"), counts, strict=True)
        ),
        _sample(f"{name}_sum", labels, cells[-1]),
        _sample(f"{name}_count", labels, counts[-1]),
    ]


def _sample(name: str, labels: dict[str, object], value: float) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})
    pairs = ",".join(f'{key}="{str(text).translate(escapes)}"' for key, text in labels.items())
    return f"qeaas_{name}{{{pairs}}} {value:.15g}" if pairs else f"qeaas_{name} {value:.15g}"
