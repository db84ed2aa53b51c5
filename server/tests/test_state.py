"""The state folder through crashes, full disks, damage and loss."""

import contextlib
import json
import os
import sqlite3
import subprocess
from pathlib import Path

import pytest
from support.commands import LOOPBACK, QEAAS, enroll, fails, qeaas, succeeds
from support.device import Device
from support.mishaps import killed_at_each_step, room_for, works

from qeaas.credentials import Credentials
from qeaas.state.model import StateError

NOBODY = 65534


@pytest.mark.parametrize("first_start", [True, False])
def test_kill_9_at_any_step_loses_no_device(tmp_path, first_start):
    earlier = [] if first_start else [enroll(tmp_path / "seed")]
    for folder, output in killed_at_each_step(tmp_path, "enroll", "new", "--host", "127.0.0.1"):
        printed = [Credentials.decode(line) for line in output.splitlines()]
        assert all(works(folder, device) for device in [*earlier, *printed, enroll(folder)])


@pytest.mark.parametrize("first_start", [True, False])
def test_a_full_disk_at_any_step_loses_no_device(tmp_path, first_start):
    statuses = set()
    for size in (0, 100, 1000, *range(4096, 49152, 4096)):
        folder = tmp_path / str(size)
        enrolled = [] if first_start else [enroll(folder)]
        with room_for(size):
            tight = qeaas("enroll", "tight", "--state", folder, "--host", "127.0.0.1")
        statuses.add(tight.status)
        if tight.status:
            assert tight.out == "" and "free space" in tight.err
        else:
            enrolled.append(Credentials.decode(tight.out))
        assert all(works(folder, device) for device in [*enrolled, enroll(folder)])
    assert statuses == {0, 1}


def test_credentials_that_cannot_be_written_replace_nothing(state):
    old = enroll(state, name="board")
    command = [*QEAAS, "enroll", "board", "--force", "--state", state, "--host", "127.0.0.1"]
    with Path("/dev/full").open("w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert "nothing was enrolled" in line
    assert works(state, old)


def test_commands_that_start_together_share_one_ca(state):
    command = [*QEAAS, "enroll", "--mode", "mutual", "--state", state, "--host", "127.0.0.1"]
    started = [
        subprocess.Popen([*command, name], stdout=subprocess.PIPE, text=True) for name in "abc"
    ]
    assert len({Credentials.decode(process.communicate()[0]).ca for process in started}) == 1
    assert len(json.loads(succeeds("devices", "--json", "--state", state))) == 3


@pytest.mark.parametrize("content", [None, b"junk" * 100, b"ab"])
@pytest.mark.parametrize("name", ["ca.key", "ca.pem", "ca-ecdsa.key", "operator.key"])
def test_a_damaged_file_is_named_and_nothing_is_replaced(state, name, content):
    enroll(state)
    (state / name).unlink()
    if content:
        (state / name).write_bytes(content)
    before = {file: file.read_bytes() for file in state.iterdir()}
    assert name in fails("devices", "--state", state)
    assert {file: file.read_bytes() for file in state.iterdir()} == before


def test_a_damaged_or_newer_registry_is_left_alone(state):
    enroll(state)
    with contextlib.closing(sqlite3.connect(state / "devices.db")) as db:
        db.execute("PRAGMA user_version = 3")
    assert "Upgrade qeaas" in fails("devices", "--state", state)
    (state / "devices.db").write_bytes(b"junk" * 100)
    assert "not a database" in fails("devices", "--state", state)
    assert (state / "devices.db").read_bytes() == b"junk" * 100


def test_an_unreadable_folder_is_one_clear_line(state):
    enroll(state)
    assert "Cannot use the state folder" in fails("devices", "--state", state / "ca.pem")
    state.chmod(0)
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        (line,) = fails("devices", "--state", state).splitlines()
    finally:
        os.seteuid(user)
        state.chmod(0o700)
    assert "Permission denied" in line and "--state" in line


def test_the_ca_cannot_be_changed_by_a_flag(state):
    enroll(state)
    assert "new --state" in fails("enroll", "x", "--state", state, "--ca-algorithm", "ml-dsa-65")


def test_a_registry_that_cannot_be_read_admits_nobody(rig, caplog):
    hello = Device(rig.enroll()).output()
    (rig.folder / "devices.db").write_bytes(b"junk" * 100)
    assert rig.send(hello) == []
    assert "devices.db" in caplog.text


def test_a_copy_that_is_half_there_is_looked_at_again(rig):
    credentials = rig.enroll()
    whole = (rig.folder / "devices.db").read_bytes()
    (rig.folder / "devices.db").write_bytes(b"")
    with pytest.raises(StateError, match="Copy the whole file"):
        rig.state.registry.changed()
    (rig.folder / "devices.db").write_bytes(whole)
    assert rig.state.registry.changed()
    assert not rig.state.registry.changed()
    assert rig.serves(rig.connect(credentials))


@pytest.mark.parametrize("command", [["devices"], ["history"], ["revoke", "a"], ["fetch"]])
def test_a_command_that_needs_a_folder_makes_none(state, command):
    assert "does not exist" in fails(*command, "--state", state)
    assert not state.exists()
    state.mkdir()
    assert "holds no registry" in fails(*command, "--state", state)
    assert list(state.iterdir()) == []


def test_a_new_folder_is_not_made_in_silence(state, server):
    assert f"Made a new state folder, {server.state}" in server.log
    said = [qeaas("token", name, "--state", state).err for name in "ab"]
    assert [f"Made a new state folder, {state}" in text for text in said] == [True, False]


@pytest.mark.parametrize("loss", ["missing", "empty"])
@pytest.mark.parametrize("command", [["devices"], ["token", "a"], ["serve", *LOOPBACK]])
def test_a_lost_registry_is_not_replaced_by_an_empty_one(state, loss, command):
    enroll(state)
    (state / "devices.db").unlink()
    if loss == "empty":
        (state / "devices.db").touch()
    before = {file: file.read_bytes() for file in state.iterdir()}
    assert f"devices.db is {loss}" in fails(*command, "--state", state)
    assert {file: file.read_bytes() for file in state.iterdir()} == before
    (state / "first-start").touch()
    assert works(state, enroll(state))
    assert (state / "ca.pem").read_bytes() == before[state / "ca.pem"]
    assert not (state / "first-start").exists()


def test_a_folder_that_moves_under_a_server_is_named_and_not_made_again(rig, tmp_path):
    rig.folder.rename(tmp_path / "moved")
    for call in (rig.state.registry.changed, rig.state.fleet.counts):
        with pytest.raises(StateError, match=r"devices\.db"):
            call()
    assert not rig.folder.exists()
