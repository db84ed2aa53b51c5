"""A database as a state folder's registry. The folder must be a copy of the fleet's."""

import hashlib
import logging
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey

from qeaas.state import location, pki
from qeaas.state.file_store import FileStore
from qeaas.state.ledger import Ledger
from qeaas.state.lookup import many_rows
from qeaas.state.model import Restored, StateError, Succession
from qeaas.state.postgres import layout, transfer
from qeaas.state.postgres.connections import SCHEMA, Connections
from qeaas.state.postgres.sealing import Sealer
from qeaas.state.postgres.shared_registry import SharedRegistry
from qeaas.state.postgres.shared_store import SharedStore
from qeaas.state.schema import REGISTRY_FILE

log = logging.getLogger(__name__)


class SharedDatabase:
    """The one way into this package."""

    store: SharedStore
    """There once `open` has been called."""

    def __init__(self, state: Path, url: str, *, remembered: bool) -> None:
        origin = str(state / location.LOCATION_FILE) if remembered else None
        self._connections = Connections(url, origin)
        self._state = state
        self._remembered = remembered
        self.name = self._connections.url.name

    def close(self) -> None:
        self._connections.close()

    def refuse_if_owned(self) -> None:
        layout.refuse_if_owned(self._connections, self._state)

    def open(self, ca: pki.Identity, *, may_be_empty: bool) -> None:
        """For a folder that has used a database, an empty one is otherwise taken for a loss."""
        may_be_empty = may_be_empty or not location.is_shared(self._state, None)
        owner = layout.Owner(self._state, pki.fingerprint(ca.certificate))
        self.store = SharedStore(self._connections, owner, Sealer(ca))
        if layout.set_up(self._connections, owner, may_be_empty=may_be_empty):
            log.info("Made a new registry in %s, in which no device is enrolled", self.name)

    def registry(self) -> SharedRegistry:
        return SharedRegistry(self.store)

    def export(self, folder: Path) -> None:
        transfer.export(self.store, folder)

    def merge(self, backup: Path, rotations: list[Succession]) -> Restored:
        return transfer.merge_into(self.store, backup, Ledger(self._state), rotations)

    def agree_on(self, kem_key: MLKEM768PrivateKey | None) -> None:
        """A board that is invited on one machine may reach any, so all need the same key."""
        ours = kem_key and hashlib.sha256(kem_key.public_key().public_bytes_raw()).hexdigest()
        with self.store.reading() as db:
            theirs = db.value("SELECT kem FROM registry")
        if theirs is None and ours:
            with self.store.writing() as db:
                claim = "UPDATE registry SET kem = coalesce(kem, ?) RETURNING kem"
                theirs = db.value(claim, [ours])
        if theirs != ours:
            raise StateError(
                f"The state folder {self._state} has another KEM key than the other machines of "
                f"{self.name}, so invited boards could not join here. Copy kem.key and kem.pem "
                "from one of them. To give all of them this key instead, first run the SQL "
                f"`UPDATE {SCHEMA}.registry SET kem = NULL`."
            )

    def adopt(self) -> None:
        """Make it the folder's registry from now on."""
        if self._remembered:
            return
        try:
            if not location.is_shared(self._state, None):
                self._warn_of_devices_left_behind()
            location.remember(self._state, self._connections.url.without_secrets)
        except OSError as error:
            log.warning(
                "Cannot write %s: %s. So every command here needs --registry.",
                self._state / location.LOCATION_FILE,
                error.strerror,
            )

    def _warn_of_devices_left_behind(self) -> None:
        with suppress(StateError):  # such as a devices.db that has been deleted
            with FileStore(self._state).reading() as db:
                ids = [id_ for (id_,) in db.run("SELECT id FROM members WHERE revoked IS NULL")]
            with self.store.reading() as shared:
                known = many_rows(shared, "SELECT id FROM members WHERE id IN (?)", ids)
            if len(known) < len(ids):
                log.warning(
                    "%s lacks %d of the devices in %s, which are refused until `qeaas migrate`.",
                    self.name,
                    len(ids) - len(known),
                    self._state / REGISTRY_FILE,
                )
