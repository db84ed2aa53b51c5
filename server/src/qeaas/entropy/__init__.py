"""Where the server's bytes come from: sources, health tests, and the direct and mixed paths."""

from qeaas.entropy.interface import (
    MAX_DIRECT,
    Health,
    SourceError,
    SourceHealth,
    SourceSettings,
    SourceState,
    Supply,
    Unavailable,
)
from qeaas.entropy.relay import open_worker_supply
from qeaas.entropy.supply import open_supply

__all__ = [
    "MAX_DIRECT",
    "Health",
    "SourceError",
    "SourceHealth",
    "SourceSettings",
    "SourceState",
    "Supply",
    "Unavailable",
    "open_supply",
    "open_worker_supply",
]
