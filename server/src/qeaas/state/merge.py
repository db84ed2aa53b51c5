"""Joining a backup's devices with the registry's. What either has ended stays ended."""

from pathlib import Path

from qeaas.state import schema
from qeaas.state.database import Database
from qeaas.state.ledger import Ledger
from qeaas.state.model import Restored, Succession
from qeaas.state.succession import replay

# Of two devices that had one name, the earlier had been revoked or replaced to make way.
_END_EARLIER_HOLDERS = """
UPDATE {0}.members AS earlier SET revoked = later.enrolled
FROM (
    SELECT name, max(enrolled) AS enrolled FROM {1}.members
    WHERE id NOT IN (SELECT id FROM {0}.members) GROUP BY name
) AS later
WHERE later.name = earlier.name AND earlier.revoked IS NULL AND later.enrolled {2} earlier.enrolled
    AND earlier.id NOT IN (SELECT id FROM {1}.members)
"""
_SHARE_REVOCATIONS = """
UPDATE {0}.members AS this SET revoked = other.revoked FROM {1}.members AS other
WHERE other.id = this.id AND this.revoked IS NULL AND other.revoked IS NOT NULL
"""
# Boards choose their own names, so one of them never makes another device give way.
_RENAME_JOINERS = """
UPDATE {0}.members AS joiner SET name = name || '-' || substr(id, 1, 6)
WHERE invitation IS NOT NULL AND revoked IS NULL AND id NOT IN (SELECT id FROM {1}.members)
    AND name IN (SELECT name FROM {1}.members WHERE id != joiner.id)
"""
_FOLLOW_ROTATIONS = """
UPDATE main.members AS m SET identity = new.identity
FROM (
    SELECT member, identity, max(issued) FROM main.keys
    WHERE confirmed AND retired IS NULL GROUP BY member
) AS new
WHERE new.member = m.id
    AND EXISTS (SELECT 1 FROM main.keys WHERE identity = m.identity AND retired IS NOT NULL)
"""
# Whoever held a key that has since ended may have fetched the one that was to follow it.
_END_ORPHANS = """
UPDATE main.keys AS k SET key = NULL, retired = old.retired FROM main.keys AS old
WHERE old.identity = k.replaces AND old.retired IS NOT NULL
    AND k.retired IS NULL AND NOT k.confirmed
"""
_STEPS = (
    _SHARE_REVOCATIONS.format("main", "saved"),
    _SHARE_REVOCATIONS.format("saved", "main"),
    _RENAME_JOINERS.format("saved", "main"),
    _RENAME_JOINERS.format("main", "saved"),
    _END_EARLIER_HOLDERS.format("saved", "main", ">="),
    _END_EARLIER_HOLDERS.format("main", "saved", ">"),
    "INSERT INTO main.members SELECT * FROM saved.members "
    "WHERE id NOT IN (SELECT id FROM main.members)",
    """INSERT INTO main.keys SELECT * FROM saved.keys WHERE true
    ON CONFLICT (identity) DO UPDATE SET
        confirmed = max(confirmed, excluded.confirmed),
        retired = coalesce(retired, excluded.retired),
        key = iif(excluded.key IS NULL, NULL, key),
        rotation_asked = coalesce(rotation_asked, excluded.rotation_asked),
        replaces = coalesce(replaces, excluded.replaces),
        uses = coalesce(uses, excluded.uses),
        expires = coalesce(expires, excluded.expires)""",
    # Where the backup is the newer of the two, it knows a device's current key.
    """UPDATE main.members AS this SET identity = other.identity, enrolled = other.enrolled
    FROM saved.members AS other WHERE other.id = this.id AND other.enrolled > this.enrolled""",
    _FOLLOW_ROTATIONS,
    """UPDATE main.keys AS k SET key = NULL, retired = coalesce(m.revoked, m.enrolled)
    FROM main.members AS m
    WHERE m.id = k.member AND k.retired IS NULL
        AND (m.revoked IS NOT NULL OR (k.confirmed AND k.identity != m.identity))""",
    _END_ORPHANS,
    "UPDATE main.keys SET key = NULL "
    "WHERE member IN (SELECT id FROM main.members WHERE revoked IS NOT NULL)",
)
_WORKING = "SELECT id, name, identity FROM {}.members WHERE revoked IS NULL ORDER BY name"


def merge(db: Database, backup: Path, ledger: Ledger, rotations: list[Succession]) -> Restored:
    """One transaction, so a running server sees all of it or none. `backup` is changed too."""
    db.attach(backup, "saved")
    with schema.writing(db, may_be_empty=True):
        before, saved = _working(db, "main"), _working(db, "saved")
        ledger.apply_all(db)
        for step in _STEPS:
            db.run(step)
        replay(db, rotations)
        after = _working(db, "main")
    both = [id_ for id_ in after if id_ in before and id_ in saved]
    return Restored(
        added=[after[id_][0] for id_ in after if id_ not in before],
        rekeyed=[after[id_][0] for id_ in both if after[id_] != before[id_]],
        revoked=[before[id_][0] for id_ in before if id_ not in after],
        still_revoked=[saved[id_][0] for id_ in saved if id_ not in after and id_ not in before],
        kept=[after[id_][0] for id_ in after if after[id_] != saved.get(id_)],
        unchanged=sum(before[id_] == saved[id_] for id_ in both),
    )


def _working(db: Database, which: str) -> dict[str, tuple[str, str]]:
    return {id_: (name, identity) for id_, name, identity in db.run(_WORKING.format(which))}
