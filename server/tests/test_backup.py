"""`qeaas backup` and `qeaas restore`."""

import contextlib
import shutil
import zipfile

import pytest
from support.commands import enroll, eventually, fails, qeaas, succeeds
from support.mishaps import killed_at_each_step, listed, room_for, works
from support.registries import ON_BOTH

from qeaas.client import Client, ClientError
from qeaas.state.folder import State
from qeaas.state.model import Activity, Event


@pytest.fixture
def backup(state, tmp_path):
    def make(name="backup.zip"):
        succeeds("backup", tmp_path / name, "--state", state)
        return tmp_path / name

    return make


def content(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@ON_BOTH
def test_a_backup_gives_a_new_machine_everything(state, backup, tmp_path):
    board = enroll(state, name="board")
    enroll(state, "--mode", "mutual", name="stolen")
    succeeds("token", "graphs", "--scope", "metrics", "--state", state)
    succeeds("revoke", "stolen", "--state", state)
    with contextlib.closing(State(state)) as opened:
        opened.fleet.record({board.id: Activity(1e9, "10.0.0.7", 4, 128)})
        opened.fleet.note(Event(1e9, "quarantined", "device:/dev/x", "stuck"))
    file, new = backup(), tmp_path / "new"
    assert "Brought back (2): 'board', 'graphs'" in succeeds("restore", file, "--state", new)
    assert "Already as in the backup: 2 devices" in succeeds("restore", file, "--state", new)
    assert works(new, board) and listed(new) == listed(state)
    assert "stuck" in succeeds("history", "--state", new)
    assert (new / "ca.key").read_bytes() == (state / "ca.key").read_bytes()
    secrets = [file, *(new / name for name in ("ca.key", "operator.key", "devices.db"))]
    assert {path.stat().st_mode & 0o777 for path in secrets} == {0o600}
    assert "exists" in fails("backup", file, "--state", state)


@pytest.mark.parametrize("kind", ["backup", "folder", "devices.db"])
def test_a_restore_keeps_what_came_later_and_says_so(state, backup, tmp_path, kind):
    same, stolen, old = (enroll(state, name=name) for name in ("same", "stolen", "rekeyed"))
    copy = shutil.copytree(state, tmp_path / "copy")
    source = {"backup": backup(), "folder": copy, "devices.db": copy / "devices.db"}[kind]
    succeeds("revoke", "stolen", "--state", state)
    later = [enroll(state, "--force", name=name) for name in ("stolen", "rekeyed", "new")]
    before, untouched = listed(state), content(copy)
    output = succeeds("restore", source, "--state", state)
    assert "still revoked (1): 'stolen'" in output
    assert "kept (3): 'new', 'rekeyed', 'stolen'" in output
    assert works(state, same, *later) and not works(state, stolen) and not works(state, old)
    assert listed(state) == before and content(copy) == untouched


@ON_BOTH
def test_a_newer_backup_brings_its_revocations_and_keys(state, backup, forked):
    stolen, old = enroll(state, name="stolen"), enroll(state, name="rekeyed")
    behind = forked("behind")
    succeeds("revoke", "stolen", "--state", state)
    new = [enroll(state, "--force", name=name) for name in ("stolen", "rekeyed")]
    output = succeeds("restore", backup(), "--state", behind)
    assert "newer key (1): 'rekeyed'" in output and "says (1): 'stolen'" in output
    assert works(behind, *new) and not works(behind, stolen) and not works(behind, old)
    assert listed(behind) == listed(state)


@ON_BOTH
def test_of_two_devices_with_one_name_the_later_keeps_it(state, backup, forked):
    enroll(state)
    other = forked("other")
    earlier = [enroll(state, name="a"), enroll(other, name="b")]
    later = [enroll(other, name="a"), enroll(state, name="b")]
    succeeds("restore", backup(), "--state", other)
    assert works(other, *later) and not any(works(other, key) for key in earlier)


@pytest.mark.parametrize("damage", [None, b"", b"junk" * 200])
def test_a_running_server_recovers_a_lost_registry_but_no_revoked_device(
    serve, state, backup, damage
):
    def is_served(credentials):
        with contextlib.suppress(ClientError), Client(credentials=credentials, timeout=2) as client:
            return client.fetch()

    server = serve()
    board, stolen = server.enroll(), server.enroll(name="stolen")
    file = backup()
    server.revoke("stolen")
    if damage is None:
        (state / "devices.db").unlink()
    else:
        (state / "devices.db").write_bytes(damage)
    output = succeeds("restore", file, "--state", state)
    assert "still revoked (1): 'stolen'" in output
    assert [path.read_bytes() for path in state.glob("*.damaged-*")] == ([damage] if damage else [])
    eventually(lambda: is_served(board))
    assert not is_served(stolen)


@ON_BOTH
def test_damaged_keys_are_set_aside_and_put_back(state, backup):
    board, file = enroll(state), backup()
    (state / "ca.key").write_text("cut")
    (state / "operator.key").unlink()
    assert "Put back ca.key, operator.key" in succeeds("restore", file, "--state", state)
    assert works(state, board)


def test_what_is_no_backup_of_this_server_changes_nothing(state, backup, tmp_path):
    enroll(state)
    whole = backup().read_bytes()
    middle = len(whole) // 2
    enroll(other := tmp_path / "other")
    with zipfile.ZipFile(newer := tmp_path / "newer", "w") as archive:
        archive.writestr("backup.json", '{"version": 2}')
    cases = {other: "another CA", newer: "Upgrade", tmp_path / "absent": "No such file"}
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for name, data in {"empty": b"", "cut": whole[:middle], "flipped": flipped}.items():
        (tmp_path / name).write_bytes(data)
        cases[tmp_path / name] = "cut or damaged"
    (tmp_path / "cut.db").write_bytes((state / "devices.db").read_bytes()[:9000])
    cases[tmp_path / "cut.db"] = "malformed"
    before = content(state)
    for source, message in cases.items():
        assert message in fails("restore", source, "--state", state)
    assert content(state) == before
    assert "lacks the keys" in fails("restore", state / "devices.db", "--state", tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_backup_with_no_room_leaves_no_file(state, tmp_path):
    enroll(state)
    for size in (1000, (state / "devices.db").stat().st_size):
        with room_for(size):
            result = qeaas("backup", tmp_path / "backup.zip", "--state", state)
        assert result.status == 1 and not (tmp_path / "backup.zip").exists()


def test_a_restore_that_is_killed_can_be_run_again(state, backup, tmp_path):
    board, file = enroll(state), backup()
    for folder, _ in killed_at_each_step(tmp_path, "restore", file, every=5):
        succeeds("restore", file, "--state", folder)
        assert works(folder, board)
