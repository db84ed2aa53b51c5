"""The last day's traffic and the sources' readings, kept in memory for the plots."""

import itertools
from collections import Counter, deque
from typing import NamedTuple

from qeaas.entropy import Health, SourceState

SAMPLE_SECONDS = 5
POINTS = 120
SPANS = (600, 3600, 86400)
"""The seconds that a plot may cover."""


class _Source(NamedTuple):
    state: SourceState
    rate: float | None
    estimate: float | None
    mishaps: int


class Snapshot(NamedTuple):
    """The counts are totals since the start, so any two snapshots give what lies between."""

    at: float
    refills: int
    refusals: int
    sources: dict[str, _Source]


class Timeline:
    def __init__(self) -> None:
        self._kept = {span: deque[Snapshot](maxlen=POINTS) for span in SPANS}
        self._count = 0
        self._times_down: Counter[str] = Counter()

    def snapshot(self, now: float, refills: int, refusals: int, health: Health) -> Snapshot:
        sources = {
            s.name: _Source(
                s.state, s.rate, s.estimated_entropy, s.failures + self._times_down[s.name]
            )
            for s in health.sources
        }
        return Snapshot(now, refills, refusals, sources)

    def add(self, snapshot: Snapshot) -> None:
        """To be called every `SAMPLE_SECONDS`."""
        for span, kept in self._kept.items():
            if self._count % (span // POINTS // SAMPLE_SECONDS) == 0:
                kept.append(snapshot)
        self._count += 1
        self._times_down.update(
            name for name, source in snapshot.sources.items() if source.state == "quarantined"
        )

    def steps(self, span: int, latest: Snapshot) -> list[dict[str, object]]:
        """Give what happened from each kept snapshot to the next. The last step is under way."""
        return list(itertools.starmap(_step, itertools.pairwise([*self._kept[span], latest])))


def _step(start: Snapshot, end: Snapshot) -> dict[str, object]:
    """A quarantine shows, however short it was beside the step."""
    sources = {}
    for name, source in end.sources.items():
        failed = source.mishaps > start.sources.get(name, source).mishaps
        sources[name] = {
            "state": "quarantined" if failed else source.state,
            "rate": None if source.state == "quarantined" else source.rate,
            "estimate": source.estimate,
        }
    return {
        "start": start.at,
        "end": end.at,
        "refills": end.refills - start.refills,
        "refusals": end.refusals - start.refusals,
        "sources": sources,
    }
