"""The supply of a worker process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from qeaas.entropy.interface import Supply
from qeaas.entropy.supply import OsSupply


@asynccontextmanager
async def open_worker_supply(socket_path: Path) -> AsyncIterator[Supply]:
    yield OsSupply()
