"""The verdict of `qeaas check`: the server's own tests, and an estimate over the whole sample."""

import queue
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

from qeaas.entropy import reader
from qeaas.entropy.health import HealthTests, most_common_value_estimate, require_estimate
from qeaas.entropy.interface import SourceError, Unavailable
from qeaas.entropy.sources.base import READ_SIZE, Source


@dataclass(frozen=True)
class Assessment:
    """`estimate` is in bits a byte; `failure` is the first one, or None for a pass."""

    size: int
    estimate: float
    failure: str | None


def assess(blocks: Iterable[bytes], claim: float) -> Assessment:
    """Judge blocks of `block_size(claim)` bytes, the last of which may be shorter."""
    tests = HealthTests(claim)
    counts: Counter[int] = Counter()
    failure = None
    for block in blocks:
        counts.update(block)
        try:
            tests.check(block)
        except SourceError as error:
            failure = failure or str(error)
    size = counts.total()
    if size < tests.block_size:
        raise SourceError(
            f"{size:,} bytes are too few: a claim of {claim:g} needs at least {tests.block_size:,}"
        )
    estimate = most_common_value_estimate(max(counts.values()), size)
    try:
        require_estimate(estimate, claim)
    except SourceError as error:
        failure = failure or str(error)
    return Assessment(size, estimate, failure)


def read_blocks(source: Source, size: int, count: int) -> Iterator[bytes]:
    """Read an open source and then close it, on another thread, since a driver may hang."""
    arrivals: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
    abandoned = threading.Event()

    def pump() -> None:
        left = size * count
        with closing(source):
            while left > 0 and not abandoned.is_set():
                try:
                    if data := source.read(min(left, READ_SIZE)):
                        arrivals.put(data)
                        left -= len(data)
                    else:
                        abandoned.wait(reader.EMPTY_READ_PAUSE)
                except Unavailable:
                    arrivals.put(b"")  # a pause that the source asks for is no stall
                    abandoned.wait(reader.RETRY_SECONDS)
                except Exception as error:
                    arrivals.put(error)
                    return

    threading.Thread(target=pump, daemon=True).start()
    pending = bytearray()
    try:
        for _ in range(count):
            while len(pending) < size:
                arrival = arrivals.get(timeout=reader.STALL_SECONDS)
                if isinstance(arrival, Exception):
                    raise arrival
                pending += arrival
            yield bytes(pending[:size])
            del pending[:size]
    except queue.Empty:
        raise reader.stalled() from None
    finally:
        abandoned.set()
