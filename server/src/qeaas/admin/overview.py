"""The state of the whole server, as the page, `qeaas status` and /ready give it."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any, TypeVar

from qeaas import __version__
from qeaas.admin.timeline import Snapshot, Timeline
from qeaas.credentials import PATHS
from qeaas.entropy import SourceHealth, Supply
from qeaas.service.metrics import REFILL_KINDS, REFUSALS, Metrics, Trouble
from qeaas.settings import Settings
from qeaas.state import location, pki
from qeaas.state.folder import State
from qeaas.state.machines import Machines
from qeaas.state.model import Counts, StateError

_TROUBLES = {
    Trouble.WORKER: "A worker has hung or ended, and is being replaced.",
    Trouble.REGISTRY: "The registry of devices cannot be read; the log says why.",
    Trouble.DATABASE: (
        "The database does not answer, so enrolments, joins, rotations and revocations are "
        "refused. Known devices are served for up to {grace:g} s from its last answer."
    ),
    Trouble.ACTIVITY: "The devices' activity cannot be written; the log says why.",
}
_MOVED = (
    "The state folder has turned to another registry since this server started, so it misses "
    "changes that are made there. Restart it."
)
# Counting reads every device, so the counts of a large fleet are kept for longer.
_COUNTS_KEEP, _COUNTS_KEEP_AT_MOST = 2.0, 6.0
_REST_FOR_WORK = 40
_CHANGES_SHOWN = 4
_GLANCE = 0.1

_Found = TypeVar("_Found")


class Overview:
    def __init__(
        self,
        settings: Settings,
        state: State,
        supply: Supply,
        metrics: Metrics,
        machine: str | None = None,
    ) -> None:
        self.machine = machine
        """This server's name among those that share a registry."""
        self.supply = supply
        self.metrics = metrics
        self.timeline = Timeline()
        self.fleet = state.fleet
        self.silent_after = settings.silent_after
        self.scanning = asyncio.Lock()
        """Held while the devices are read, so that visitors can keep only one thread busy."""
        self._settings = settings
        self._state = state
        self._location = location.memory(state.path)
        self._started = time.monotonic()
        self._counts: Counts | None = None
        self._next_count = 0.0
        self._unreadable: str | None = None
        self._machines: list[dict[str, Any]] = []
        self._machines_read = time.monotonic()

    def obstacles(self) -> list[str]:
        """Say why devices are not being served as they expect, if they are not."""
        health = self.supply.health()
        found = [self._explain(t) for t in self.metrics.troubles() if t is not Trouble.ACTIVITY]
        if health.has_hardware and not health.direct_available:
            found += ["The direct path is down.", *map(_describe, health.sources)]
        return found

    def is_cut_off(self) -> bool:
        return bool(self.metrics.total("troubles", Trouble.DATABASE))

    async def read(self, query: Callable[..., _Found], *arguments: object) -> _Found:
        """Run it in a thread. Once the database is known to be down, wait for it no longer."""
        if not self.is_cut_off():
            reading = asyncio.ensure_future(asyncio.to_thread(query, *arguments))
            try:
                while not self.is_cut_off():
                    if (await asyncio.wait([reading], timeout=_GLANCE))[0]:
                        return reading.result()
            finally:
                reading.cancel()
        raise StateError("The devices cannot be listed until the database answers.")

    async def count_devices(self) -> None:
        """Bring the counts up to date, also in the metrics."""
        async with self.scanning:
            if (start := time.monotonic()) < self._next_count:
                return
            try:
                counts = await self.read(self.fleet.counts, self.silent_after)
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

    def summary(self) -> dict[str, Any]:
        """What the other machines show of this one."""
        health = self.supply.health()
        problems = [_describe(source) for source in health.sources if source.state != "healthy"]
        problems += map(self._explain, self.metrics.troubles())
        problems += [self._unreadable] if self._unreadable else []
        problems += [_MOVED] if location.memory(self._state.path) != self._location else []
        return {
            "version": __version__,
            "uptime": time.monotonic() - self._started,
            "workers": self._settings.workers,
            "status": "degraded" if problems else "ok",
            "problems": problems,
            "quantum": health.direct_available,
            "refills": self._refills(),
        }

    async def report(self) -> dict[str, Any]:
        await self.count_devices()
        machines = await self._list_machines()
        health, total = self.supply.health(), self.metrics.total
        return self.summary() | {
            "ca": pki.fingerprint(self._state.ca.certificate),
            "now": time.time(),
            "registry": self._state.registry_name if self.machine else None,
            "machine": self.machine,
            "machines": machines,
            "sources": list(map(_source, health.sources)),
            "devices": self._counts._asdict() if self._counts else None,
            "silent_after": self.silent_after,
            "bytes": {path: total("entropy_bytes_total", path) for path in PATHS},
            "refusals": self._refusals(),
        }

    async def _list_machines(self) -> list[dict[str, Any]]:
        """While the database is down, they stand as they were last read."""
        if self.machine:
            async with self.scanning:
                with contextlib.suppress(StateError):  # the problems say so
                    self._machines = await self.read(Machines(self._state.store()).listed)
                    self._machines_read = time.monotonic()
        since = time.monotonic() - self._machines_read
        return [machine | {"age": machine["age"] + since} for machine in self._machines]

    def _explain(self, trouble: Trouble) -> str:
        return _TROUBLES[trouble].format(grace=self._settings.registry_grace)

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
