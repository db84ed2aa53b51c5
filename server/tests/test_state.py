"""The state folder through crashes, full disks, damage and later versions."""

import contextlib
import json
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import QEAAS, enroll, fails, qeaas, succeeds
from support.device import Device

from qeaas.client import Client, ClientError
from qeaas.credentials import Credentials
from qeaas.state.folder import LastServed, State
from qeaas.state.model import StateError

FIXTURE = Path(__file__).parent / "fixtures" / "1.0.0"
NOBODY = 65534

# Forks once for each call that touches the disk or the output, and kills the child at that call.
KILL_AT_EACH_STEP = """
import itertools, os, shutil, signal, sys
import qeaas.cli.enroll
from qeaas.cli.main import main

STEPS = {"open", "flush", "replace", "execute", "executemany", "__exit__", "print"}

def die_at(step):
    count = itertools.count()
    def profile(frame, event, function):
        ours = frame.f_globals["__name__"].startswith(("qeaas", "pathlib"))
        if ours and event == "c_return" and function.__name__ in STEPS:
            if next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)
    sys.setprofile(profile)

for step in itertools.count():
    if os.path.exists("seed"):
        shutil.copytree("seed", f"state{step}")
    if (child := os.fork()) == 0:
        sys.stdout = open(f"line{step}", "w")
        die_at(step)
        os._exit(main(["enroll", "new", "--host", "127.0.0.1", "--state", f"state{step}"]))
    if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
        sys.exit(status)
"""


def works(folder, credentials):
    with contextlib.closing(State(folder)) as state:
        device = state.registry.find("key", credentials.id)
    return device is not None and device.key == credentials.key


@pytest.mark.parametrize("first_start", [True, False])
def test_kill_9_at_any_step_loses_no_device(tmp_path, first_start):
    earlier = [] if first_start else [enroll(tmp_path / "seed")]
    subprocess.run([sys.executable, "-c", KILL_AT_EACH_STEP], cwd=tmp_path, check=True)
    outputs = sorted(tmp_path.glob("line*"))
    assert len(outputs) > 20
    for output in outputs:
        folder = tmp_path / output.name.replace("line", "state")
        printed = [Credentials.decode(line) for line in output.read_text().splitlines()]
        assert all(works(folder, device) for device in [*earlier, *printed, enroll(folder)])


@contextlib.contextmanager
def room_for(size):
    """As on a full disk, no write may take a file beyond `size`. Nothing else may write now."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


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


def test_the_folder_of_version_1_0_0_opens_whole(serve, state):
    shutil.copytree(FIXTURE / "state", state)
    with contextlib.closing(State(state)) as opened:
        assert opened.last_served() == LastServed("127.0.0.1", 5684, 4433, True)
        assert opened.ca.certificate.not_valid_after_utc.year == 9999
        assert opened.ecdsa_ca.certificate.not_valid_after_utc.year == 9999
    server = serve("--allow-anonymous")
    url = f"coaps://127.0.0.1:{server.coaps_port}"
    clients = json.loads((FIXTURE / "clients.json").read_text())
    listed = json.loads(succeeds("devices", "--json", "--state", state))
    assert {row["name"] for row in listed} == {"key", "ml-dsa", "ecdsa", "revoked", "token"}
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
