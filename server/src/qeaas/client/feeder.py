"""Fetching a seed again and again, through outages, a join and rotations."""

import logging
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass

from qeaas.client import grants
from qeaas.client.api import Client, EntropyPath
from qeaas.client.base import NoSecureConnection, Refused
from qeaas.client.key_file import KeyFile
from qeaas.errors import QeaasError
from qeaas.kernel import SEED_SIZE
from qeaas.modes import Mode
from qeaas.tls.causes import Alert, Fault

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 300.0
REFUSALS = 3
"""So many in a row end it. One proves little, since anyone on the path can forge an alert."""

# A certificate that does not verify is not among them: the clock may be yet to be set.
_LASTING_CAUSES = {
    *(Alert.UNKNOWN_PSK_IDENTITY, Alert.DECRYPT_ERROR, Alert.ILLEGAL_PARAMETER),
    *(Alert.CERTIFICATE_REQUIRED, Alert.CERTIFICATE_REVOKED, Alert.UNKNOWN_CA),
    *(Alert.HANDSHAKE_FAILURE, Fault.WRONG_NAME),
}
_LASTING_STATUSES = {401, 403, 404, 405, 406, 409, 412}

log = logging.getLogger(__name__)


@dataclass
class FixedAccess:
    """A way to the server that stays as it was given."""

    client: Client
    _warned: bool = False

    def fetch(self, path: EntropyPath | None) -> bytes:
        with self.client:
            seed = self.client.fetch(SEED_SIZE, path)
        if self.client.new_key_waiting and not self._warned:
            log.warning(
                "The server has a new key for this machine, which takes it only with --key-file. "
                "The old key goes on working."
            )
            self._warned = True
        return seed


class RenewedAccess:
    """A way to the server by a key that the server gives, and may replace."""

    def __init__(self, url: str | None, file: KeyFile, timeout: float) -> None:
        self._url = url
        self._file = file
        self._timeout = timeout

    def fetch(self, path: EntropyPath | None) -> bytes:
        if self._file.credentials.mode is Mode.INVITATION:
            log.info("Joined as %r", grants.join(self._url, self._file, self._timeout))
        with self._client() as client:
            try:
                return client.fetch(SEED_SIZE, path)
            finally:  # an error reply tells of a rotation too
                if client.new_key_waiting:
                    self._rotate(client)

    def _client(self) -> Client:
        return Client(self._url, credentials=self._file.credentials, timeout=self._timeout)

    def _rotate(self, client: Client) -> None:
        try:
            grants.take_new_key(client, self._file)
            with self._client() as renewed:
                renewed.health()  # a finished handshake ends the old key
            log.info("Took a new key")
        except QeaasError as error:
            log.warning("The rotation of this machine's key is not finished. %s", error)


def keep_fed(
    fetch: Callable[[], bytes],
    sink: Callable[[bytes], None],
    interval: float | None,
    stop: threading.Event,
) -> None:
    """Pass a seed on every `interval` seconds until `stop`, or with no interval, once."""
    pause, refusals, reported, feeding = FIRST_PAUSE, 0, "", False
    while True:
        try:
            seed = fetch()
        except QeaasError as error:
            refusals = refusals + 1 if _is_refusal(error) else 0
            if refusals == REFUSALS:
                raise QeaasError(f"Refused for good, so the feed has stopped. {error}") from None
            if str(error) != reported:
                log.warning("%s Trying again.", reported := str(error))
            asked = error.retry_after or 0 if isinstance(error, Refused) else 0
            # Machines that lost the server together should not all come back together.
            wait = min(max(pause * random.uniform(0.5, 1), asked), LONGEST_PAUSE)
            pause, feeding = min(2 * pause, LONGEST_PAUSE), False
        else:
            sink(seed)
            if not feeding:
                log.info("Added %d bytes to the kernel's pool%s", len(seed), _pace(interval))
            if interval is None:
                return
            wait, pause, refusals, reported, feeding = interval, FIRST_PAUSE, 0, "", True
        if stop.wait(wait):
            return


def _pace(interval: float | None) -> str:
    return "" if interval is None else f", and will every {interval:g} s"


def _is_refusal(error: QeaasError) -> bool:
    if isinstance(error, NoSecureConnection):
        return error.failure.cause in _LASTING_CAUSES
    return isinstance(error, Refused) and error.status in _LASTING_STATUSES
