"""The servers that share a registry. Each reports itself every few seconds."""

import json
from typing import Any

from qeaas.state.store import Store

REPORT_SECONDS = 3.0
_SILENT_AFTER = 5 * REPORT_SECONDS
_KEPT_SECONDS = 7 * 86400

# By the database's clock, so that a machine whose own is wrong does not seem silent.
_NOW = "date_part('epoch', now())"
_REPORT = f"""
INSERT INTO machines (name, seen, report) VALUES (?, {_NOW}, ?)
ON CONFLICT (name) DO UPDATE SET seen = excluded.seen, report = excluded.report
"""


class Machines:
    """Each call blocks."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def report(self, name: str, facts: dict[str, Any]) -> None:
        with self._store.recording() as db:
            db.run(_REPORT, [name, json.dumps(facts)])

    def forget_old(self) -> None:
        with self._store.recording() as db:
            for table in ("machines", "receipts"):
                db.run(f"DELETE FROM {table} WHERE seen < {_NOW} - {_KEPT_SECONDS}")

    def listed(self) -> list[dict[str, Any]]:
        """Give each one's facts, with its `name` and the `age` of those in seconds."""
        with self._store.viewing() as db:
            rows = db.run(f"SELECT name, {_NOW} - seen, report FROM machines ORDER BY name")
        machines = [json.loads(report) | {"name": name, "age": age} for name, age, report in rows]
        for machine in machines:
            if machine["age"] > _SILENT_AFTER and machine["status"] != "stopped":
                machine["status"] = "silent"
        return machines
