"""What each stored format holds opens whole, and format 1 of the registry becomes format 2."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
from support.commands import QEAAS, enroll, qeaas, succeeds
from support.joining import admits, found, join
from support.mishaps import copy_in_place, killed_at_each_step, listed, room_for, works

from qeaas.client import Client, ClientError
from qeaas.credentials import Credentials
from qeaas.state.folder import LastServed, State
from qeaas.state.keyring import Grant, JoinRefused, Keyring

FIXTURES = Path(__file__).parent / "fixtures"
FIRST, SECOND = FIXTURES / "1.0.0", FIXTURES / "format-2"
KEY = Credentials.decode(json.loads((FIRST / "clients.json").read_text())["key"])
NAMES = {"key", "ml-dsa", "ecdsa", "revoked", "token"}


def query(folder, statement):
    with contextlib.closing(sqlite3.connect(folder / "devices.db")) as db:
        return db.execute(statement).fetchall()


def old_rows(folder):
    return {row for row in query(folder, "SELECT * FROM devices") if row[0] in NAMES}


@pytest.fixture
def first(state):
    return shutil.copytree(FIRST / "state", state)


@pytest.mark.parametrize("way", ["as it is", "changed", "restored"])
@pytest.mark.parametrize("fixture", [FIRST, SECOND], ids=lambda path: path.name)
def test_a_stored_folder_opens_whole(serve, state, tmp_path, fixture, way):
    if way == "restored":
        source = shutil.copytree(fixture, tmp_path / "source")
        succeeds(
            "restore", source / ("state" if fixture is FIRST else "backup.zip"), "--state", state
        )
    else:
        shutil.copytree(fixture / "state", state)
    if way == "changed":
        enroll(state, name="later")
    with contextlib.closing(State(state)) as opened:
        assert opened.last_served() == LastServed("127.0.0.1", 5684, 4433, True)
        assert opened.ca.certificate.not_valid_after_utc.year == 9999
        assert opened.ecdsa_ca.certificate.not_valid_after_utc.year == 9999
    server = serve("--allow-anonymous")
    url = f"coaps://127.0.0.1:{server.coaps_port}"
    clients = json.loads((fixture / "clients.json").read_text())
    assert {row["name"] for row in listed(state)} - {"later"} == NAMES
    for name in ("key", "ml-dsa", "ecdsa", "anonymous"):
        assert Credentials.decode(clients[name]).encode() == clients[name]
        with Client(url, credentials=clients[name]) as client:
            assert client.fetch(8, "mixed")
    with server.https(token=clients["token"]) as client:
        assert client.fetch()
    with (
        pytest.raises(ClientError, match="revoked"),
        Client(url, credentials=clients["revoked"]) as client,
    ):
        client.fetch()
    assert len(succeeds("fetch", "--state", state)) == 64


def test_format_2_keeps_its_history_activity_and_ledger(state):
    shutil.copytree(SECOND / "state", state)
    clients = json.loads((SECOND / "clients.json").read_text())
    events = json.loads(succeeds("history", "--json", "--state", state))
    assert [event["event"] for event in events if event["name"] in ("key", "quantis:usb:0")] == [
        "enrolled",
        "replaced",
        "quarantined",
    ]
    assert not works(state, Credentials.decode(clients["replaced"]))
    assert [row["refills"] for row in listed(state) if row["name"] == "key"] == [3]
    copy_in_place(FIRST / "state/devices.db", state / "devices.db")
    revoked = {row["id"] for row in listed(state) if row["revoked"]}
    assert Credentials.decode(clients["revoked"]).id in revoked


@pytest.mark.parametrize("way", ["as it is", "restored"])
def test_format_2_keeps_its_invitations_rotations_and_kem_key(state, way):
    fixture = FIXTURES / "format-2-fleet"
    shutil.copytree(fixture / "state", state)
    if way == "restored":
        for name in ("devices.db", "kem.key"):
            (state / name).unlink()
        succeeds("restore", fixture / "backup.zip", "--state", state)
    clients = json.loads((fixture / "clients.json").read_text())
    keys = {
        name: Grant(id_, bytes.fromhex(key), "") for name, (id_, key) in clients["keys"].items()
    }
    invitation, retired = Credentials.decode(clients["invitation"]), keys.pop("retired")
    assert invitation.encode() == clients["invitation"]
    assert enroll(state, "--mode", "kem").encode() == clients["kem"]
    assert admits(state, *keys.values()) and found(state, retired.identity).old_key == retired.key
    assert Keyring(state).next_key(keys["rotating"].identity).key == keys["fetched"].key
    secret = bytes.fromhex(clients["join secret"])
    assert join(state, invitation, secret=secret).key == keys["joined"].key
    assert [row["name"] for row in listed(state) if row["likely_clone"]] == ["batch-020000000001"]
    assert admits(state, join(state, invitation))
    for line, why in (("invitation", "used up"), ("closed", "closed")):
        with pytest.raises(JoinRefused, match=why):
            join(state, Credentials.decode(clients[line]))


def test_reading_leaves_format_1_as_it_is_and_a_change_loses_nothing(first):
    before = {file: file.read_bytes() for file in first.iterdir()}
    rows, shown, history = old_rows(first), listed(first), succeeds("history", "--state", first)
    assert {file: file.read_bytes() for file in first.iterdir()} == before
    enroll(first, name="zeta")
    assert query(first, "PRAGMA user_version") == [(2,)]
    assert (old_rows(first), listed(first)[:-1]) == (rows, shown)
    assert succeeds("history", "--state", first).split()[: len(history.split())] == history.split()


def test_a_migration_that_is_killed_at_any_step_loses_nothing(tmp_path):
    rows = old_rows(shutil.copytree(FIRST / "state", tmp_path / "seed"))
    versions = set()
    for folder, _ in killed_at_each_step(tmp_path, "token", "new"):
        assert works(folder, KEY) and old_rows(folder) == rows
        versions |= set(query(folder, "PRAGMA user_version"))
    assert versions == {(1,), (2,)}


def test_a_migration_with_no_room_leaves_format_1(first):
    rows = old_rows(first)
    with room_for((first / "devices.db").stat().st_size):
        assert qeaas("token", "new", "--state", first).status == 1
    assert query(first, "PRAGMA user_version") == [(1,)]
    assert works(first, KEY) and old_rows(first) == rows


def test_commands_may_race_to_migrate_under_a_running_server(first, rig):
    rows = old_rows(first)
    assert rig.serves(rig.connect(KEY))
    command = [*QEAAS, "enroll", "--state", first, "--host", "127.0.0.1"]
    racers = [
        subprocess.Popen([*command, name], stdout=subprocess.PIPE, text=True) for name in "abc"
    ]
    lines = [racer.communicate()[0] for racer in racers]
    for port, credentials in enumerate([KEY, *map(Credentials.decode, lines)]):
        assert rig.serves(rig.connect(credentials, ("::1", port)), ("::1", port))
    assert old_rows(first) == rows


def test_a_machine_takes_copies_in_either_format(first, rig, tmp_path):
    master = shutil.copytree(FIRST / "state", tmp_path / "master")
    new = enroll(master)
    for source, known in ((master, True), (FIRST / "state", False), (master, True)):
        Path(shutil.copy(source / "devices.db", first / "incoming")).replace(first / "devices.db")
        assert rig.state.registry.changed()
        assert rig.state.registry.find("key", KEY.id).key == KEY.key
        assert bool(rig.state.registry.find("key", new.id)) == known
        assert (first / "devices.db").read_bytes() == (source / "devices.db").read_bytes()
