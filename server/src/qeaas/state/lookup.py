"""Reading keys and their devices from the registry, with the ledger's word on revocation."""

from collections.abc import Callable, Sequence
from typing import Any

from qeaas.modes import Mode
from qeaas.state.ledger import Ledger
from qeaas.state.model import Device, Scope, Terms
from qeaas.state.store import BrokenSeal, Holder, Tables

DEVICES = """
SELECT k.identity, m.id, k.mode, k.scope, m.revoked, m.name, k.key, m.enrolled, k.retired,
    k.rotation_asked IS NOT NULL, NOT k.confirmed AND k.origin IN ('joined', 'rotated'),
    k.uses, k.expires
FROM keys k JOIN members m ON m.id = k.member
"""
_CURRENT = f"{DEVICES} WHERE k.identity = m.identity"

BY_IDENTITY = f"{DEVICES} WHERE k.identity IN (?)"
BY_START = f"{DEVICES} WHERE k.identity > ?1 AND k.identity < ?1 || '~'"
CURRENT_BY_ID = f"{_CURRENT} AND m.id = ?"
ENROLLED_BY_NAME = f"{_CURRENT} AND m.name IN (?) AND m.revoked IS NULL"
REVOKED_BY_NAME = f"{_CURRENT} AND m.name IN (?) AND m.revoked IS NOT NULL"

_VALUES_A_QUERY = 500

Unseal = Callable[[bytes | None, Holder], bytes | None]


def one_device(db: Tables, ledger: Ledger, query: str, value: str) -> Device | None:
    rows = db.run(query, (value,))
    return _explained(db, ledger, rows[0]) if rows else None


def many_devices(db: Tables, ledger: Ledger, query: str, values: Sequence[str]) -> list[Device]:
    return [_explained(db, ledger, row) for row in many_rows(db, query, values)]


def many_rows(db: Tables, statement: str, values: Sequence[str], *before: object) -> list[Any]:
    """Run a statement whose last place is `IN (?)` for all the values, in few round trips."""
    rows = []
    for start in range(0, len(values), _VALUES_A_QUERY):
        some = values[start : start + _VALUES_A_QUERY]
        places = f"IN ({', '.join('?' * len(some))})"
        rows += db.run(statement.replace("IN (?)", places), [*before, *some])
    return rows


def device_of(row: Sequence[Any], unseal: Unseal, ledger: Ledger) -> Device:
    """Read a row of `DEVICES`. An unknown mode or scope is a ValueError."""
    identity, id_, mode, scope, revoked, name, stored, enrolled, retired, *rest = row
    rotating, fresh, uses, expires = rest
    device = Device(name, Mode(mode), identity, None, enrolled, id=id_, scope=Scope(scope))
    if (revoked := revoked or ledger.revoked.get(id_)) is not None:
        return device._replace(revoked=revoked)
    try:
        key = unseal(stored, Holder(identity, id_, mode, scope))
    except BrokenSeal:
        if retired is None:
            return device._replace(forged=True)
        key = None
    if retired is not None:
        return device._replace(revoked=retired, replaced=True, old_key=key)
    terms = None if uses is None else Terms(uses, expires)
    return device._replace(key=key, rotating=bool(rotating), fresh=bool(fresh), terms=terms)


def _explained(db: Tables, ledger: Ledger, row: Sequence[Any]) -> Device:
    try:
        return device_of(row, db.unseal, ledger)
    except ValueError as error:
        raise db.explain(error) from None
