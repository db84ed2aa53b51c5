"""The two steps of a rotation, and a second record of it, for a backup that is older than it.

The record holds the new key wrapped under the old one. So it is of no use without a copy of the
registry, and a revocation, which erases the old key, need not erase it.
"""

import contextlib
from collections.abc import Iterable

from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from qeaas.state.database import Database
from qeaas.state.model import Succession

_ADD_SUCCESSOR = """
INSERT INTO keys (identity, key, issued, replaces, member, mode, scope, origin, confirmed)
SELECT ?, ?, ?, identity, member, mode, scope, 'rotated', 0 FROM keys WHERE identity = ?
ON CONFLICT DO NOTHING
"""
_RECORD = """
SELECT new.identity, old.identity, old.key, new.key, old.rotation_asked, new.issued, old.retired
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
_WORKING_KEY = "SELECT key FROM keys WHERE identity = ? AND retired IS NULL"


def add_successor(db: Database, old: str, new: str, key: bytes, now: float) -> None:
    db.run(_ADD_SUCCESSOR, [new, key, now, old])


def finish(db: Database, new: str, now: float) -> None:
    """Make a key that has been used its device's only one."""
    db.run("UPDATE keys SET confirmed = 1 WHERE identity = ?", [new])
    db.run(_RETIRE_OTHERS, [new, now])
    db.run(f"UPDATE members SET identity = ?1 WHERE id = {_MEMBER}", [new])


def record_of(db: Database, new: str) -> list[Succession]:
    return [
        Succession(identity, old, aes_key_wrap(old_key, key), *times)
        for identity, old, old_key, key, *times in db.run(_RECORD, [new])
    ]


def replay(db: Database, rotations: Iterable[Succession]) -> None:
    """Repeat those whose old key works in `db`, each after the one that gave that key."""
    waiting = list(rotations)
    while due := {step for step in waiting if db.run(_WORKING_KEY, [step.old])}:
        waiting = [step for step in waiting if step not in due]
        for step in due:
            for (old_key,) in db.run(_WORKING_KEY, [step.old]):
                with contextlib.suppress(InvalidUnwrap):
                    _repeat(db, step, aes_key_unwrap(old_key, step.wrapped))


def _repeat(db: Database, step: Succession, key: bytes) -> None:
    asking = "UPDATE keys SET rotation_asked = coalesce(rotation_asked, ?) WHERE identity = ?"
    db.run(asking, [step.asked, step.old])
    add_successor(db, step.old, step.new, key, step.issued)
    if step.used is not None and db.run(_WORKING_KEY, [step.new]):
        finish(db, step.new, step.used)
