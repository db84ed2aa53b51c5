"""The CSV that examples/Benchmark prints, on a board or under the emulator."""

import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

PHASES = ("key_exchange", "verification", "request")
POOL = "pool"

_ROW = re.compile(r"^(?:.* -> )?([^,#\n]+),(\d+),([01]),(us|instructions)((?:,\d+){7})\s*$", re.M)


@dataclass(frozen=True)
class Row:
    case: str
    size: int
    ok: bool
    unit: str  # of the four that follow
    key_exchange: int
    verification: int
    request: int
    pool: int
    network_us: int
    sent: int
    received: int

    @property
    def work(self) -> int:
        return self.key_exchange + self.verification + self.request + self.pool


def parse(text: str) -> list[Row]:
    """Passes over all else that a serial monitor shows, the Arduino IDE's timestamps included."""
    return [
        Row(case, int(size), ok == "1", unit, *map(int, numbers.split(",")[1:]))
        for case, size, ok, unit, numbers in _ROW.findall(text)
    ]


def connections(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """The connections that succeeded, by case."""
    cases: dict[str, list[Row]] = {}
    for row in rows:
        if row.ok and row.case != POOL:
            cases.setdefault(row.case, []).append(row)
    return cases


def pool_costs(rows: Sequence[Row]) -> dict[int, float]:
    timed = [row for row in rows if row.ok and row.case == POOL]
    sizes = sorted({row.size for row in timed})
    return {size: median([row for row in timed if row.size == size], "pool") for size in sizes}


def median(rows: Sequence[Row], column: str) -> float:
    return float(statistics.median(getattr(row, column) for row in rows))
