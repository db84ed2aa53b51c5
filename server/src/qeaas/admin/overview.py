"""The state of the whole server, as the page, `qeaas status` and /ready give it."""

import asyncio
import time
from typing import Any

from qeaas import __version__
from qeaas.admin.timeline import Snapshot, Timeline
from qeaas.credentials import PATHS
from qeaas.entropy import SourceHealth, Supply
from qeaas.service.metrics import REFILL_KINDS, REFUSALS, Metrics, Trouble
from qeaas.settings import Settings
from qeaas.state import pki
from qeaas.state.folder import State
from qeaas.state.model import Counts, StateError

_TROUBLES = {
    Trouble.WORKER: "A worker has hung or ended, and is being replaced.",
    Trouble.REGISTRY: "The registry of devices cannot be read; the log says why.",
    Trouble.ACTIVITY: "The devices' activity cannot be written; the log says why.",
}
# Counting reads every device, so the counts of a large fleet are kept for longer.
_COUNTS_KEEP, _COUNTS_KEEP_AT_MOST = 2.0, 6.0
_REST_FOR_WORK = 40
_CHANGES_SHOWN = 4


class Overview:
    def __init__(self, settings: Settings, state: State, supply: Supply, metrics: Metrics) -> None:
        self.supply = supply
        self.metrics = metrics
        self.timeline = Timeline()
        self.fleet = state.fleet
        self.silent_after = settings.silent_after
        self.scanning = asyncio.Lock()
        """Held while the devices are read, so that visitors can keep only one thread busy."""
        self._settings = settings
        self._state = state
        self._started = time.monotonic()
        self._counts: Counts | None = None
        self._next_count = 0.0
        self._unreadable: str | None = None

    def obstacles(self) -> list[str]:
        """Say why devices are not being served as they expect, if they are not."""
        health = self.supply.health()
        found = [_TROUBLES[t] for t in self.metrics.troubles() if t is not Trouble.ACTIVITY]
        if health.has_hardware and not health.direct_available:
            found += ["The direct path is down.", *map(_describe, health.sources)]
        return found

    async def count_devices(self) -> None:
        """Bring the counts up to date, also in the metrics."""
        async with self.scanning:
            if (start := time.monotonic()) < self._next_count:
                return
            try:
                counts = await asyncio.to_thread(self.fleet.counts, self.silent_after)
            except StateError as error:
                self._counts, self._unreadable = None, str(error)
            else:
                self._counts, self._unreadable = counts, None
                for name, count in counts._asdict().items():
                    self.metrics.set("devices", name, value=count)
            now = time.monotonic()
            rest = max(_COUNTS_KEEP, _REST_FOR_WORK * (now - start))
            self._next_count = now + min(rest, _COUNTS_KEEP_AT_MOST)

    def snapshot(self) -> Snapshot:
        refusals = sum(self._refusals().values())
        return self.timeline.snapshot(time.time(), self._refills(), refusals, self.supply.health())

    async def report(self) -> dict[str, Any]:
        await self.count_devices()
        health, total = self.supply.health(), self.metrics.total
        problems = [_describe(source) for source in health.sources if source.state != "healthy"]
        problems += [_TROUBLES[trouble] for trouble in self.metrics.troubles()]
        problems += [self._unreadable] if self._unreadable else []
        return {
            "version": __version__,
            "ca": pki.fingerprint(self._state.ca.certificate),
            "now": time.time(),
            "uptime": time.monotonic() - self._started,
            "workers": self._settings.workers,
            "status": "degraded" if problems else "ok",
            "problems": problems,
            "quantum": health.direct_available,
            "sources": list(map(_source, health.sources)),
            "devices": self._counts._asdict() if self._counts else None,
            "silent_after": self.silent_after,
            "refills": self._refills(),
            "bytes": {path: total("entropy_bytes_total", path) for path in PATHS},
            "refusals": self._refusals(),
        }

    def _refills(self) -> int:
        return sum(self.metrics.total("refills_total", kind) for kind in REFILL_KINDS)

    def _refusals(self) -> dict[str, int]:
        counts = {reason: self.metrics.total("refusals_total", reason) for reason in REFUSALS}
        return {reason: count for reason, count in counts.items() if count}


def _describe(source: SourceHealth) -> str:
    return f"{source.name} is {source.state}: {source.detail.rstrip('.')}."


def _source(source: SourceHealth) -> dict[str, object]:
    return {
        "name": source.name,
        "state": source.state,
        "detail": source.detail,
        "in_use": source.in_use,
        "bytes_per_second": source.rate,
        "claimed_entropy": source.claimed_entropy,
        "estimated_entropy": source.estimated_entropy,
        "estimated_by": source.estimated_by,
        "tested": source.tested,
        "quarantines": source.failures,
        "changes": [change._asdict() for change in source.changes[-_CHANGES_SHOWN:]],
    }
