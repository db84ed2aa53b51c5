"""Taking a sample from a source and keeping it, for `qeaas check`."""

import queue
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from qeaas.entropy import pace, reader
from qeaas.entropy.interface import Unavailable
from qeaas.entropy.sources.base import READ_SIZE, Source
from qeaas.errors import QeaasError


def read_blocks(source: Source, size: int, count: int) -> Generator[bytes, None, None]:
    """Read an open source and then close it, on another thread, since a driver may hang."""
    arrivals: queue.SimpleQueue[bytes | Exception] = queue.SimpleQueue()
    abandoned = threading.Event()
    patience = 2 * pace.STALL_SECONDS  # there is no second try, as the server gives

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
                arrival = arrivals.get(timeout=patience)
                if isinstance(arrival, Exception):
                    raise arrival
                pending += arrival
            yield bytes(pending[:size])
            del pending[:size]
    except queue.Empty:
        raise pace.stalled(patience) from None
    finally:
        abandoned.set()


def saving(blocks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    """Pass the blocks on, and write them to `path` as they are: a sample a byte, no header."""
    with _explained(path):
        file = path.open("wb")
    try:
        for block in blocks:
            with _explained(path):
                file.write(block)
                file.flush()
            yield block
    finally:
        with suppress(OSError):  # it was reported by the flush
            file.close()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QeaasError(f"--save cannot write {path}: {error.strerror}") from error
