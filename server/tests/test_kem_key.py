"""The state folder's ML-KEM key and mDNS name, and the lines that carry them."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest
from support.commands import QEAAS, enroll, fails, succeeds
from support.joining import invite
from support.mishaps import killed_at_each_step, listed, room_for

from qeaas.credentials import Credentials, CredentialsError
from qeaas.modes import Mode
from qeaas.state.folder import LastServed, State

FIRST = Path(__file__).parent / "fixtures/1.0.0/state"
KEM = ("enroll", "all", "--mode", "kem", "--host", "127.0.0.1")


def public_key(state):
    return enroll(state, "--mode", "kem").kem


def test_the_line_has_the_key_and_no_secret_and_stores_no_device(state):
    line = enroll(state, "--mode", "kem")
    assert (line.mode, line.seed, listed(state)) == (Mode.KEM, None, [])
    with contextlib.closing(State(state)) as opened:
        assert line.kem == opened.kem_key.public_key().public_bytes_raw() == invite(state).kem
    assert (state / "kem.key").stat().st_mode & 0o777 == 0o600
    assert "no --list" in fails("enroll", "--mode", "kem", "--list", "names", "--state", state)


def test_commands_that_race_give_an_old_folder_one_key_and_leave_the_rest(state):
    shutil.copytree(FIRST, state)
    command = [*QEAAS, *KEM, "--state", state]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    keys = {Credentials.decode(racer.communicate()[0]).kem for racer in racers}
    assert keys == {public_key(state)}
    assert all((state / file.name).read_bytes() == file.read_bytes() for file in FIRST.iterdir())


def test_a_kill_while_it_is_made_leaves_a_folder_that_works(tmp_path):
    shutil.copytree(FIRST, tmp_path / "seed")
    for folder, line in killed_at_each_step(tmp_path, *KEM, every=2):
        key = public_key(folder)
        assert not line or Credentials.decode(line).kem == key


def test_an_old_folder_with_no_room_opens_without_it(state, caplog):
    shutil.copytree(FIRST, state)
    with room_for(0), contextlib.closing(State(state)) as opened:
        key = opened.kem_key
    assert key is None and "Cannot add the key" in caplog.text
    assert public_key(state)


@pytest.mark.parametrize("loss", ["key", "both", "cut", "foreign"])
def test_a_lost_key_is_an_error_until_it_is_restored(state, tmp_path, loss):
    key = invite(state).kem
    enroll(state, name="board")
    succeeds("backup", tmp_path / "backup", "--state", state)
    (state / "kem.key").unlink()
    if loss == "both":
        (state / "kem.pem").unlink()
    elif loss == "cut":
        (state / "kem.key").write_text("-----BEGIN")
    elif loss == "foreign":
        public_key(tmp_path / "other")
        shutil.copy(tmp_path / "other/kem.key", state)
    for command in (KEM, ("backup", tmp_path / "second")):
        error = fails(*command, "--state", state)
        assert "kem.key" in error and "qeaas restore" in error
    succeeds("revoke", "board", "--state", state)
    assert "Put back kem.key" in succeeds("restore", tmp_path / "backup", "--state", state)
    assert public_key(state) == key


def test_a_restore_replaces_no_key_that_works_and_says_how_to(state, tmp_path):
    other = shutil.copytree(FIRST, tmp_path / "other")
    succeeds("backup", tmp_path / "backup", "--state", other)
    own = public_key(shutil.copytree(FIRST, state))
    assert "backup has another" in succeeds("restore", tmp_path / "backup", "--state", state)
    assert public_key(state) == own
    for file in state.glob("kem.*"):
        file.unlink()
    succeeds("restore", tmp_path / "backup", "--state", state)
    assert public_key(state) == public_key(other) != own


@pytest.mark.parametrize("announces", [False, True])
def test_a_line_has_the_local_name_if_the_server_announces_it(state, announces):
    with contextlib.closing(State(shutil.copytree(FIRST, state))) as opened:
        opened.record_served(LastServed("::", 5684, 4433, False, announces=announces))
    lines = [invite(state), *(enroll(state, "--mode", mode) for mode in ("key", "mutual", "kem"))]
    assert {line.local for line in lines} == {"qeaas-dbc9343d2fa2.local" if announces else None}


@pytest.mark.parametrize("setting", ["", "mdns = false", 'bind = "127.0.0.1"'])
def test_before_the_first_start_the_settings_say_whether_it_will(state, tmp_path, setting):
    (config := tmp_path / "qeaas.toml").write_text(setting)
    line = invite(state, "--config", config, "--host", "192.0.2.1")
    assert bool(line.local) == (setting == "")


@pytest.mark.parametrize("command", [KEM, ("invite", "batch", "--host", "127.0.0.1")])
@pytest.mark.parametrize("group", ["ML-KEM-512", "X25519MLKEM768"])
def test_a_sketch_gets_the_line_and_the_flags_for_it(state, tmp_path, command, group):
    flags = ("--state", state, "--sketch", tmp_path, "--group", group)
    assert succeeds(*command, *flags) == ""
    header = (tmp_path / "qentropy_credentials.h").read_text()
    assert Credentials.decode(header.split('"')[1]).kem == public_key(state)
    options = (tmp_path / "build_opt.h").read_text().split()
    assert "-DQENTROPY_KEM" in options
    assert ("-DHAVE_CURVE25519" in options) == (group == "X25519MLKEM768")
    assert "--small" in fails(*command, *flags, "--force", "--small")


@pytest.mark.parametrize(
    "fields",
    [
        {"kem": bytes(1183)},
        {"invite": bytes(32)},
        {"kem": bytes(1184), "invite": bytes(31)},
        {"kem": bytes(1184), "id": "a", "key": bytes(32)},
        {"kem": bytes(1184), "local": "example.org"},
        {"kem": bytes(1184), "local": "a" * 34 + ".local"},
    ],
)
def test_fields_that_no_board_could_use_are_refused(fields):
    with pytest.raises(CredentialsError):
        Credentials("127.0.0.1", 5684, "mixed", **fields)
