"""A revocation is for ever."""

import contextlib
import json
import os
import shutil
import sqlite3

import pytest
from support.commands import enroll, fails, succeeds
from support.mishaps import copy_in_place, killed_at_each_step, listed, works
from support.registries import ON_BOTH

from qeaas.state.enrolment import hash_token
from qeaas.tls.causes import TlsError

NOBODY = 65534


def revoked(state):
    return [row["name"] for row in listed(state) if row["revoked"]]


def assert_refused(rig, caplog, credentials, name):
    caplog.clear()
    with pytest.raises(TlsError):
        rig.connect(credentials, ("::1", 9))
    assert f"{name!r} is revoked" in caplog.text


@ON_BOTH
def test_several_are_revoked_by_name_or_identity_or_none_is(state):
    _, second, _ = (enroll(state, name=name) for name in "abc")
    token = hash_token(succeeds("token", "t", "--state", state).encode())
    assert "Nothing was revoked" in fails("revoke", "a", token[:15], "--state", state)
    assert revoked(state) == []
    output = succeeds("revoke", "a", second.id, "b", token[:16], "--state", state)
    assert len(output.splitlines()) == 3
    assert revoked(state) == ["a", "b", "t"]


@ON_BOTH
def test_an_old_identity_does_not_revoke_the_device_that_has_the_name_now(state):
    stolen = enroll(state, name="board")
    succeeds("revoke", "board", "--state", state)
    replaced, current = enroll(state, name="board"), enroll(state, "--force", name="board")
    assert "revoked already" in succeeds("revoke", stolen.id, "--state", state)
    assert "an old key" in succeeds("revoke", replaced.id, "--state", state)
    assert works(state, current)


@ON_BOTH
def test_the_record_outlives_a_new_use_of_the_name(rig, caplog):
    stolen = rig.enroll(name="gate")
    succeeds("revoke", "gate", "--state", rig.folder)
    assert rig.serves(rig.connect(new := rig.enroll(name="gate")))
    assert_refused(rig, caplog, stolen, "gate")
    assert [(row["id"], bool(row["revoked"])) for row in listed(rig.folder)] == [
        (stolen.id, True),
        (new.id, False),
    ]
    events = json.loads(succeeds("history", "gate", "--json", "--state", rig.folder))
    assert [event["event"] for event in events] == ["enrolled", "revoked", "enrolled"]


def test_a_registry_in_wal_mode_revokes_and_its_one_file_can_be_copied(rig, caplog, tmp_path):
    stolen = rig.enroll(name="stolen")
    replica = shutil.copytree(rig.folder, tmp_path / "replica")
    with contextlib.closing(sqlite3.connect(rig.folder / "devices.db")) as backup_tool:
        assert backup_tool.execute("PRAGMA journal_mode = WAL").fetchall() == [("wal",)]
        assert rig.state.registry.changed() and rig.serves(rig.connect(stolen))
        assert not rig.state.registry.changed()
        succeeds("revoke", "stolen", "--state", rig.folder)
        assert_refused(rig, caplog, stolen, "stolen")
        assert rig.state.registry.changed()
        assert rig.serves(rig.connect(rig.enroll(), ("::1", 2)), ("::1", 2))
        copy_in_place(rig.folder / "devices.db", replica / "devices.db")
        assert not any(stolen.key in file.read_bytes() for file in rig.folder.glob("devices.db*"))
    assert revoked(replica) == ["stolen"]


@pytest.mark.parametrize("copied", ["file in place", "file by rename", "whole folder"])
def test_an_old_copy_brings_no_revoked_device_back(rig, caplog, tmp_path, copied):
    rig.enroll(name="earlier")
    succeeds("revoke", "earlier", "--state", rig.folder)
    stolen = rig.enroll(name="stolen")
    old = shutil.copytree(rig.folder, tmp_path / "old")
    rig.enroll("--force", name="stolen")
    rig.enroll(name="later")
    succeeds("revoke", "stolen", "later", "--state", rig.folder)
    if copied == "whole folder":
        shutil.copytree(old, rig.folder, dirs_exist_ok=True)
    elif copied == "file in place":
        copy_in_place(old / "devices.db", rig.folder / "devices.db")
    else:
        (old / "devices.db").replace(rig.folder / "devices.db")
    assert_refused(rig, caplog, stolen, "stolen")
    assert rig.state.registry.changed()
    assert "is an old copy: it lacks 2 of the revocations" in caplog.text
    assert rig.state.registry.find("key", stolen.id).revoked
    assert revoked(rig.folder) == ["earlier", "later", "stolen"]
    assert stolen.key not in (rig.folder / "devices.db").read_bytes()


def test_a_machine_keeps_a_revocation_that_one_copy_brought_and_the_next_lacks(rig, tmp_path):
    stolen = rig.enroll(name="stolen")
    master, stale = (shutil.copytree(rig.folder, tmp_path / name) for name in ("master", "stale"))
    succeeds("revoke", "stolen", "--state", master)
    for source in (master, stale):
        (source / "devices.db").replace(rig.folder / "devices.db")
        assert rig.state.registry.changed()
        assert rig.state.registry.find("key", stolen.id).revoked


@ON_BOTH
def test_a_damaged_ledger_is_named_and_written_again(state, caplog):
    enroll(state, name="stolen")
    succeeds("revoke", "stolen", "--state", state)
    (file,) = (state / "revocations").iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:20])
    enroll(state)
    assert f"{file} is damaged" in caplog.text and file.read_bytes() == whole


def test_what_root_adds_belongs_to_the_owner_of_the_folder(state):
    enroll(state, name="stolen")
    owner = os.geteuid() or NOBODY
    os.chown(state, owner, -1)
    succeeds("revoke", "stolen", "--state", state)
    assert [path.stat().st_uid for path in state.glob("revocations/*")] == [owner]
    assert (state / "revocations").stat().st_uid == owner


def test_a_kill_at_any_step_revokes_all_or_none(tmp_path):
    keys = [enroll(tmp_path / "seed", name=name) for name in "ab"]
    runs = killed_at_each_step(tmp_path, "revoke", "a", "b")
    outcomes = {tuple(works(folder, key) for key in keys) for folder, _ in runs}
    assert outcomes == {(True, True), (False, False)}
