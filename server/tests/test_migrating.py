"""`qeaas migrate`, the way back, and the stored format of the database."""

import json
import shutil
from pathlib import Path

import pytest
from support.board import refills
from support.commands import enroll, eventually, fails, qeaas, succeeds
from support.device import UdpDevice
from support.joining import admits, found, invite, join, rows
from support.mishaps import listed, works
from support.registries import ON_BOTH, holds, keyring_of, load, sql, url_of

from qeaas.credentials import Credentials
from qeaas.state.keyring import Grant
from qeaas.state.location import remember
from qeaas.state.postgres.statements import Transaction
from qeaas.tls.causes import TlsError

FIXTURES = Path(__file__).parent / "fixtures"


def story(folder):
    events = json.loads(succeeds("history", "--json", "--state", folder))
    own = ("migrated", "restored")
    return listed(folder), [event for event in events if event["event"] not in own]


def migrate(folder, url):
    return succeeds("migrate", "--to", url, "--state", folder)


def assert_has_the_fixtures_fleet(folder):
    clients = json.loads((FIXTURES / "format-2-fleet/clients.json").read_text())
    keys = {name: Grant(i, bytes.fromhex(key), "") for name, (i, key) in clients["keys"].items()}
    retired, invitation = keys.pop("retired"), Credentials.decode(clients["invitation"])
    assert admits(folder, *keys.values()) and found(folder, retired.identity).old_key == retired.key
    assert keyring_of(folder).next_key(keys["rotating"].identity).key == keys["fetched"].key
    secret = bytes.fromhex(clients["join secret"])
    assert join(folder, invitation, secret=secret).key == keys["joined"].key
    assert admits(folder, join(folder, invitation))
    assert not holds(folder, retired.key, *(grant.key for grant in keys.values()))


@pytest.mark.parametrize("fixture", ["1.0.0", "format-2", "format-2-fleet"])
def test_every_stored_format_moves_whole_and_comes_back(state, new_database, tmp_path, fixture):
    shutil.copytree(FIXTURES / fixture / "state", state)
    before, file, url = story(state), (state / "devices.db").read_bytes(), new_database()
    assert "gained 0" not in migrate(state, url)
    assert "gained 0" in migrate(state, url)
    assert (state / "devices.db").read_bytes() == file
    for name in ("devices.db", "activity.db"):
        (state / name).unlink(missing_ok=True)
    assert story(state) == before
    succeeds("backup", tmp_path / "backup", "--state", state)
    succeeds("restore", tmp_path / "backup", "--state", tmp_path / "back")
    assert story(tmp_path / "back") == before and url_of(tmp_path / "back") is None
    if fixture == "format-2-fleet":
        assert_has_the_fixtures_fleet(state)


def test_format_1_of_the_database_opens_whole(state, new_database, tmp_path):
    shutil.copytree(FIXTURES / "format-2-fleet/state", state)
    before = story(state)
    for name in ("devices.db", "activity.db"):
        (state / name).unlink()
    load(url := new_database(), (FIXTURES / "postgresql-1/dump.sql").read_bytes())
    remember(state, url)
    devices, history = story(state)
    assert (devices, history[:-2]) == before
    assert [event["event"] for event in history[-2:]] == ["machine started", "machine stopped"]
    assert_has_the_fixtures_fleet(state)


def test_a_migration_that_is_cut_off_at_any_step_moves_all_or_none(
    state, new_database, monkeypatch
):
    board, url = enroll(state), new_database()
    join(state, invite(state))
    before, insert = story(state), Transaction.insert
    for table in ("members", "keys", "activity", "events"):

        def insert_and_die(self, into, *rest, table=table):
            insert(self, into, *rest)
            if into == table:
                self.run("SELECT pg_terminate_backend(pg_backend_pid())")

        with monkeypatch.context() as patch:
            patch.setattr(Transaction, "insert", insert_and_die)
            assert "Cannot use the database" in fails("migrate", "--to", url, "--state", state)
        assert url_of(state) is None and listed(state, "--registry", url) == []
    migrate(state, url)
    assert url_of(state) and story(state) == before and works(state, board)


def test_a_second_run_adds_what_is_new_and_undoes_nothing(state, new_database, tmp_path):
    stolen, replaced = enroll(state, name="stolen"), enroll(state, name="replaced")
    other, url = shutil.copytree(state, tmp_path / "other"), new_database()
    migrate(state, url)
    succeeds("revoke", "stolen", "--state", state)
    new, late = enroll(state, "--force", name="replaced"), enroll(other, name="late")
    assert "gained 1" in migrate(other, url)
    assert works(other, new, late) and not works(other, stolen) and not works(other, replaced)


def test_a_fleet_moves_on_to_another_database(state, new_database):
    board = enroll(state, "--registry", new_database())
    first = url_of(state)
    assert "again with --registry postgresql://" in migrate(state, new_database())
    assert url_of(state) != first and works(state, board)


def test_devices_that_were_left_behind_are_named(state, new_database, caplog):
    board, url = enroll(state), new_database()
    enroll(state, "--registry", url)
    assert "lacks 1 of the devices" in caplog.text and not works(state, board)
    migrate(state, url)
    assert works(state, board)


def test_a_backup_gives_a_new_machine_and_a_new_database_everything(state, new_database, tmp_path):
    board, new = enroll(state, "--registry", new_database()), tmp_path / "new"
    succeeds("backup", tmp_path / "backup", "--state", state)
    succeeds("restore", tmp_path / "backup", "--state", new, "--registry", new_database())
    assert works(new, board) and sql(new, "SELECT count(*) FROM members") == [(1,)]


@ON_BOTH
def test_a_server_that_is_not_restarted_heeds_a_revocation_and_says_so(serve, new_database, caplog):
    server, url = serve(), new_database()
    board = server.enroll(name="stolen")
    assert refills(board)
    eventually(lambda: rows(server.state)["stolen"]["refills"])  # so the enrolment is old news
    with UdpDevice(board) as connected:
        migrate(server.state, url)
        server.revoke("stolen")
        migrate(server.state, url)
        assert connected.wait_for_close()
    with pytest.raises(TlsError):
        refills(board)
    assert "Restart it" in qeaas("status", "--state", server.state).out
    assert "old copy" not in caplog.text


def test_a_database_that_has_lost_its_registry_is_not_given_an_empty_one(
    state, new_database, tmp_path
):
    board, url = enroll(state), new_database()
    migrate(state, url)
    succeeds("backup", tmp_path / "backup", "--state", state)
    for cure in (
        ("restore", tmp_path / "backup"),
        ("restore", shutil.copy(state / "devices.db", tmp_path)),
        ("migrate", "--to", url),
    ):
        sql(state, "DROP SCHEMA qeaas CASCADE")
        for command in (("devices",), ("token", "t", "--registry", url)):
            assert "holds no registry" in fails(*command, "--state", state)
        assert not sql(state, "SELECT FROM pg_namespace WHERE nspname = 'qeaas'")
        succeeds(*cure, "--state", state)
        assert works(state, board)
    assert "holds no registry" in fails(
        "token", "t", "--registry", new_database(), "--state", state
    )
    assert works(state, board)
