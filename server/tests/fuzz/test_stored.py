"""Backups and the state folder's own files, damaged in any way."""

import contextlib
import dataclasses
import io
import json
import shutil
import sqlite3
import zipfile
from pathlib import Path

import pytest
from hypothesis import strategies as st
from support.commands import enroll, qeaas, succeeds
from support.fuzzing import damage, damaged, fuzz, json_values
from support.joining import admits, found, invite, join, rotate

from qeaas.state.folder import State
from qeaas.state.model import StateError

READERS = (["devices"], ["devices", "--json"], ["history"])
CELLS = st.none() | st.integers(-2, 2) | st.floats() | st.text(max_size=4) | st.binary(max_size=40)


@dataclasses.dataclass(repr=False)
class Saved:
    root: Path
    state: Path
    members: dict
    keys: list
    stolen: object


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder, and a backup from before one of its devices was revoked."""
    root = tmp_path_factory.mktemp("stored")
    state, backup = root / "state", root / "backup.zip"
    stolen = enroll(state, name="stolen")
    keys = [join(state, invite(state)), rotate(state, "old", enroll(state, name="old").id)]
    succeeds("backup", backup, "--state", state)
    succeeds("revoke", "stolen", "--state", state)
    with zipfile.ZipFile(backup) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    return Saved(root, state, members, keys, stolen)


def scratch(saved, *, empty=False):
    """A new state folder, alone in its parent."""
    shutil.rmtree(work := saved.root / "work", ignore_errors=True)
    work.mkdir()
    return work / "state" if empty else shutil.copytree(saved.state, work / "state")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(output := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return output.getvalue()


def restores(saved, content, state):
    """Whether it did. A refusal must name the file and change nothing."""
    (backup := saved.root / "damaged.zip").write_bytes(content)
    before = contents(state.parent)
    result = qeaas("restore", backup, "--state", state)
    if result.status:
        assert backup.name in result.err
        assert contents(state.parent) == before, result.err
    else:
        assert list(state.parent.iterdir()) == [state]
        for command in READERS:
            succeeds(*command, "--state", state)
    return result.status == 0


def own_keys(folder):
    with contextlib.closing(State(folder)) as state:
        return state.ca.certificate, state.kem_key.public_key(), state.operator_key


def is_refused(state, identity):
    with contextlib.suppress(StateError):
        device = found(state, identity)
        return device is None or (device.revoked is not None and device.key is None)
    return True


@fuzz(st.sampled_from([0, 8, 12, 14]), damage(st.binary(max_size=8), reach=700), examples=40)
def test_a_damaged_archive_is_restored_whole_or_not_at_all(saved, compression, edits):
    """The edits fall on the first headers and on the directory at the end."""
    state = scratch(saved, empty=True)
    if restores(saved, damaged(zipped(saved.members, compression), edits), state):
        assert admits(state, *saved.keys)
        assert own_keys(state) == own_keys(saved.state)


@fuzz(st.data(), damage(st.binary(max_size=8), reach=1 << 16), examples=30)
def test_damage_inside_an_archive_harms_no_folder(saved, data, edits):
    """As when the files were damaged before they were packed, so that the checksums are right."""
    name = data.draw(st.sampled_from(sorted(saved.members)))
    members = saved.members | {name: damaged(saved.members[name], edits), "../outside": b"x"}
    restores(saved, zipped(members), state := scratch(saved))
    assert admits(state, *saved.keys)
    assert is_refused(state, saved.stolen.id)
    assert own_keys(state) == own_keys(saved.state)


@fuzz(st.sampled_from(["devices.db", "activity.db"]), st.data(), CELLS, examples=30)
def test_any_cell_of_a_backup_is_taken_or_named_and_revives_nobody(saved, name, data, value):
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.deserialize(saved.members[name])
        columns = db.execute(
            "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
            "WHERE t.type = 'table' ORDER BY 1, 2"
        )
        table, column = data.draw(st.sampled_from(columns.fetchall()))
        db.execute(f'UPDATE OR IGNORE {table} SET "{column}" = ? WHERE 1', [value])
        members = saved.members | {name: db.serialize()}
    state = scratch(saved, empty=(empty := data.draw(st.booleans())))
    restores(saved, zipped(members), state)
    assert empty or is_refused(state, saved.stolen.id)


@fuzz(st.data(), json_values(), st.booleans(), examples=30)
def test_any_record_of_a_revocation_stops_no_other_device(saved, data, value, old_registry):
    state = scratch(saved)
    (file,) = (state / "revocations").iterdir()
    record = json.loads(file.read_bytes())
    holder = data.draw(st.sampled_from([record, record["keys"][0]]))
    holder[data.draw(st.sampled_from(sorted(holder)))] = value
    file.write_text(json.dumps(record))
    if old_registry:
        (state / "devices.db").write_bytes(saved.members["devices.db"])
    assert admits(state, *saved.keys)
    assert old_registry or is_refused(state, saved.stolen.id)
    for command in READERS:
        succeeds(*command, "--state", state)
