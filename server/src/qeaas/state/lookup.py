"""Reading one key and its device from the registry, with the ledger's word on revocation."""

from qeaas.modes import Mode
from qeaas.state.database import Database
from qeaas.state.ledger import Ledger
from qeaas.state.model import Device, Scope, Terms

_DEVICES = """
SELECT m.name, k.mode, k.identity, k.key, m.enrolled, m.revoked, m.id, k.scope, k.retired,
    k.rotation_asked IS NOT NULL, NOT k.confirmed AND k.origin IN ('joined', 'rotated'),
    k.uses, k.expires
FROM keys k JOIN members m ON m.id = k.member
"""
_CURRENT = f"{_DEVICES} WHERE k.identity = m.identity"

BY_IDENTITY = f"{_DEVICES} WHERE k.identity = ?"
BY_START = f"{_DEVICES} WHERE k.identity > ?1 AND k.identity < ?1 || '~'"
CURRENT_BY_ID = f"{_CURRENT} AND m.id = ?"
ENROLLED_BY_NAME = f"{_CURRENT} AND m.name = ? AND m.revoked IS NULL"
REVOKED_BY_NAME = f"{_CURRENT} AND m.name = ? AND m.revoked IS NOT NULL"


def one_device(db: Database, ledger: Ledger, query: str, value: str) -> Device | None:
    if not (rows := db.run(query, (value,))):
        return None
    name, mode, identity, key, enrolled, revoked, id_, scope, retired, *rest = rows[0]
    rotating, fresh, uses, expires = rest
    try:
        device = Device(name, Mode(mode), identity, None, enrolled, id=id_, scope=Scope(scope))
    except ValueError as error:
        raise db.explain(error) from None
    if (revoked := revoked or ledger.revoked.get(id_)) is not None:
        return device._replace(revoked=revoked)
    if retired is not None:
        return device._replace(revoked=retired, replaced=True, old_key=key)
    terms = None if uses is None else Terms(uses, expires)
    return device._replace(key=key, rotating=bool(rotating), fresh=bool(fresh), terms=terms)
