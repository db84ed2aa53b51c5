"""The two steps of a rotation, and a second record of it, for a backup that is older than it.

The record holds the new key wrapped under the old one. So it is of no use without a copy of the
registry, and a revocation, which erases the old key, need not erase it.
"""

import contextlib
from collections.abc import Iterable, Sequence

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from qeaas.state.lookup import many_rows
from qeaas.state.model import Succession
from qeaas.state.store import BrokenSeal, Holder, Tables

_ADD_SUCCESSOR = """
INSERT INTO keys (identity, key, issued, replaces, member, mode, scope, origin, confirmed)
SELECT ?, ?, ?, identity, member, mode, scope, 'rotated', FALSE FROM keys WHERE identity = ?
ON CONFLICT DO NOTHING
"""
_RECORD = """
SELECT old.identity, old.rotation_asked, new.issued, old.retired
FROM keys new JOIN keys old ON old.identity = new.replaces
WHERE new.identity = ? AND old.key IS NOT NULL
"""
_MEMBER = "(SELECT member FROM keys WHERE identity = ?1)"
# The old keys stay in the file, to tell a clone from one who only knows their public identity.
# A key that `enroll --force` has offered since the rotation was asked for is the operator's own.
_RETIRE_OTHERS = f"""
UPDATE keys SET retired = ?2 WHERE member = {_MEMBER} AND identity != ?1 AND retired IS NULL
    AND (confirmed OR origin != 'replaced' OR rotation_asked IS NOT NULL)
"""
_KEY = "SELECT key, identity, member, mode, scope FROM keys WHERE identity = ?"
_WORKS = f"{_KEY} AND retired IS NULL"


def add_successor(db: Tables, old: str, new: str, key: bytes, now: float) -> None:
    for _, _, *inherited in db.run(_KEY, [old]):
        db.run(_ADD_SUCCESSOR, [new, db.seal(key, Holder(new, *inherited)), now, old])


def finish(db: Tables, new: str, now: float) -> None:
    """Make a key that has been used its device's only one."""
    db.run("UPDATE keys SET confirmed = TRUE WHERE identity = ?", [new])
    db.run(_RETIRE_OTHERS, [new, now])
    db.run(f"UPDATE members SET identity = ?1 WHERE id = {_MEMBER}", [new])


def record_of(db: Tables, new: str) -> list[Succession]:
    return [
        Succession(new, old, aes_key_wrap(old_key, key), *times)
        for old, *times in db.run(_RECORD, [new])
        if (old_key := _key(db, _KEY, old)) and (key := _key(db, _KEY, new))
    ]


def replay(db: Tables, rotations: Iterable[Succession]) -> None:
    """Repeat those whose old key works in `db`, each after the one that gave that key."""
    waiting = list(rotations)
    while working := _working(db, [step.old for step in waiting]):
        due = {step for step in waiting if step.old in working}
        waiting = [step for step in waiting if step not in due]
        for step in due:
            if old_key := _key(db, _WORKS, step.old):
                with contextlib.suppress(InvalidUnwrap):
                    _repeat(db, step, aes_key_unwrap(old_key, step.wrapped))


def lacks_any(db: Tables, rotations: Sequence[Succession]) -> bool:
    """Whether `replay` may have something to do."""
    old = _working(db, [step.old for step in rotations])
    open_steps = [step for step in rotations if step.old in old]
    new = _working(db, [step.new for step in open_steps])
    return any(step.used is not None or step.new not in new for step in open_steps)


def unknown_origins(db: Tables, rotations: Sequence[Succession]) -> set[str]:
    """Give the old keys that `db` lacks, so that `replay` cannot go on from them."""
    old = [step.old for step in rotations]
    known = many_rows(db, "SELECT identity FROM keys WHERE identity IN (?)", old)
    return set(old) - {identity for (identity,) in known}


def _working(db: Tables, identities: Sequence[str]) -> set[str]:
    query = "SELECT identity FROM keys WHERE identity IN (?) AND retired IS NULL"
    return {identity for (identity,) in many_rows(db, query, identities)}


def _key(db: Tables, query: str, identity: str) -> bytes | None:
    for stored, *holder in db.run(query, [identity]):
        with contextlib.suppress(BrokenSeal):
            return db.unseal(stored, Holder(*holder))
    return None


def _repeat(db: Tables, step: Succession, key: bytes) -> None:
    asking = "UPDATE keys SET rotation_asked = coalesce(rotation_asked, ?) WHERE identity = ?"
    db.run(asking, [step.asked, step.old])
    add_successor(db, step.old, step.new, key, step.issued)
    if step.used is not None and db.run(_WORKS, [step.new]):
        finish(db, step.new, step.used)
