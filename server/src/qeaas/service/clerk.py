"""A worker's writes to the registry. One thread makes them in turn, so the loop never waits."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from qeaas.errors import QeaasError
from qeaas.logs import ThrottledLog
from qeaas.service.routes import ErrorReply
from qeaas.state.model import StateError

log = logging.getLogger(__name__)

_Answer = TypeVar("_Answer")

_PATIENCE = 1.5  # seconds, so that the reply comes before the request is sent again
_MOST_WAITING = 64
_RETRY_AFTER = 2
_BUSY = "the server cannot write its registry now; try again"


class Clerk:
    """Every write here may be made twice, so one whose caller has given up does no harm."""

    def __init__(self, is_cut_off: Callable[[], bool]) -> None:
        self._is_cut_off = is_cut_off
        self._thread = ThreadPoolExecutor(1, "clerk")
        self._waiting = {False: 0, True: 0}
        self._notes: dict[object, tuple[Callable[[], object], Future[object]]] = {}
        self._warnings = ThrottledLog(log)

    async def ask(self, write: Callable[[], _Answer], *, anonymous: bool) -> _Answer:
        """Give its result soon, or raise a 503. Strangers take no enrolled device's turn."""
        if self._waiting[anonymous] >= _MOST_WAITING or self._is_cut_off():
            raise ErrorReply(503, _BUSY, _RETRY_AFTER)
        self._waiting[anonymous] += 1
        try:
            async with asyncio.timeout(_PATIENCE):
                return await asyncio.wrap_future(self._thread.submit(write))
        except (StateError, TimeoutError) as error:
            cause = str(error) or "The registry is locked, or its disk is slow."
            self._warnings.warning("ask", "A board must come back for its key. %s", cause)
            raise ErrorReply(503, _BUSY, _RETRY_AFTER) from None
        finally:
            self._waiting[anonymous] -= 1

    def note(self, subject: object, write: Callable[[], object]) -> None:
        """Have it written in the end. There is one note at a time about each subject."""
        if subject not in self._notes:
            self._notes[subject] = write, self._thread.submit(self._try, write)

    def has_note(self, subject: object) -> bool:
        return subject in self._notes

    def tend(self) -> None:
        """Forget the notes that are written, and try again one that has failed."""
        if self._is_cut_off():
            return
        notes = self._notes
        idle = all(future.done() for _, future in notes.values())
        for subject, (write, future) in list(notes.items()):
            if not future.done():
                continue
            try:
                future.result()
            except QeaasError as error:
                if idle:
                    self._warnings.warning(
                        "note", "A key's use is not yet recorded. %s", str(error)
                    )
                    notes[subject] = write, self._thread.submit(self._try, write)
            else:
                del notes[subject]

    def close(self) -> None:
        """A note that cannot be written soon is made again when its key is next used."""
        wait([future for _, future in self._notes.values()], _PATIENCE)
        self._thread.shutdown(cancel_futures=True)

    def _try(self, write: Callable[[], object]) -> object:
        """So that an outage leaves no queue of notes that each wait for a connection."""
        if self._is_cut_off():
            raise StateError("The database does not answer.")
        return write()
