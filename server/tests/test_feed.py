"""`qeaas feed`. A file stands in for the kernel's pool, so the real one is never credited."""

import configparser
import dataclasses
import json
import shlex
import signal
import stat
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from entropy.helpers import Fifo
from hypothesis import example, given, strategies
from support.commands import PATIENCE, REPOSITORY, eventually, fails, succeeds
from support.joining import invite, rows

from qeaas.client import Client, ClientError, Refused, Response, feeder, grants
from qeaas.client.base import explain
from qeaas.client.key_file import KeyFile
from qeaas.credentials import Credentials
from qeaas.errors import QeaasError
from qeaas.tls.causes import Alert, Fault, TlsError

LINE = Credentials("127.0.0.1", 5684, "mixed", id="first", key=bytes(32))
KEPT = ("--credentials", "line", "--key-file", "key.json")


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.process = None

    def save(self, line):
        (self.folder / "line").write_text(line.encode())

    def start(self, *flags):
        script = Path(__file__).with_name("feed_a_file.py")
        pace = () if "--once" in flags else ("--interval", "0.05")
        (self.folder / "pool").write_bytes(b"")
        with (self.folder / "log").open("w") as log:
            command = [sys.executable, script, *pace, *map(str, flags)]
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def once(self, *flags):
        self.start("--once", *flags)
        return self.status()

    def status(self):
        status = self.process.wait(PATIENCE)
        assert "Traceback" not in self.log
        return status

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.status()

    def is_fed(self):
        size = len(self.pool)
        eventually(lambda: len(self.pool) > size + 32 or self.process.poll() is not None)
        return self.process.poll() is None

    def says(self, text):
        return eventually(lambda: text in self.log)

    @property
    def pool(self):
        return (self.folder / "pool").read_bytes()

    @property
    def log(self):
        return (self.folder / "log").read_text()


@pytest.fixture(autouse=True)
def no_real_kernel(monkeypatch, tmp_path):
    monkeypatch.setattr("qeaas.kernel._KERNEL_POOL", tmp_path / "own-pool")
    (tmp_path / "own-pool").touch()


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "machine").mkdir()
    yield (machine := Machine(tmp_path / "machine"))
    if machine.process:
        machine.process.kill()
        machine.process.wait()


@pytest.mark.parametrize("mode", ["key", "certificate", "mutual", "kem", "token", "owner"])
def test_it_feeds_in_every_mode_and_leaves_nothing_behind(open_server, machine, tmp_path, mode):
    if mode == "token":
        (machine.folder / "line").write_text(open_server.token)
        flags = (open_server.https_url, "--token-file", "line", "--ca", open_server.ca)
    else:
        machine.save(open_server.enroll("--mode", "key" if mode == "owner" else mode))
        flags = ("--state", open_server.state) if mode == "owner" else ("--credentials", "line")
    assert machine.once(*flags) == 0, machine.log
    assert len(machine.pool) == 32
    assert machine.log.endswith(" INFO Added 32 bytes to the kernel's pool\n")
    assert {path.name for path in machine.folder.iterdir()} == {"line", "log", "pool"}
    assert not (tmp_path / "default-state").exists()


def test_it_credits_when_told(server, machine):
    assert machine.once("--state", server.state, "--credit") == 0
    probe, credit = (machine.folder / "credits").read_text().splitlines()
    assert probe == f"0x40085203 {bytes(8).hex()}"
    assert (credit[:27], len(credit[27:])) == ("0x40085203 0001000020000000", 64)


def test_what_cannot_work_is_refused_at_the_start(server, tmp_path, monkeypatch):
    assert "needs the capability CAP_SYS_ADMIN" in fails("feed", "--credit")
    assert "give --credentials or --token-file" in fails("feed", "coaps://127.0.0.1")
    assert "goes with --credentials" in fails("feed", "--key-file", tmp_path / "key")
    assert "at most 86400" in fails("feed", "--interval", "1e12")
    (line := tmp_path / "line").write_text(invite(tmp_path / "state").encode())
    assert "Add --key-file" in fails("feed", "--credentials", line)
    kept = ("--credentials", line, "--key-file")
    assert "only over CoAPS" in fails("feed", server.https_url, *kept, tmp_path / "key")
    assert "Cannot write" in fails("feed", *kept, tmp_path / "no/key")
    before = line.read_text()
    assert "not a key file" in fails("feed", *kept, line)
    assert line.read_text() == before
    assert not (tmp_path / "default-state").exists()
    monkeypatch.setattr(sys, "platform", "darwin")
    assert fails("feed") == "qeaas: `qeaas feed` works only on Linux\n"


@pytest.mark.parametrize("command", ["feed", "fetch"])
def test_a_secret_in_place_of_its_file_is_not_repeated(server, command):
    for flag, secret in (("--credentials", LINE.encode()), ("--token-file", server.token)):
        error = fails(command, flag, secret)
        assert "must name a file" in error
        assert secret not in error


def test_it_waits_for_the_name_and_the_server_and_outlives_a_restart(serve, machine):
    first = serve()
    machine.save(line := dataclasses.replace(first.enroll(), host="server.test"))
    first.stop()
    machine.start("--credentials", "line")
    machine.says("name resolution")
    (machine.folder / "new").write_text("127.0.0.1")
    (machine.folder / "new").rename(machine.folder / "dns")
    machine.says("Connection refused")
    for _ in range(2):
        running = serve("--coaps-port", first.coaps_port)
        machine.process.send_signal(signal.SIGHUP)
        assert machine.is_fed()
        running.stop()
    assert machine.stop() == 0
    seeds = [machine.pool[start : start + 32] for start in range(0, len(machine.pool), 32)]
    assert len(set(seeds)) == len(seeds)
    assert machine.log.count("name resolution") == 1
    assert machine.log.count("Added 32 bytes") == 2
    for secret in (line.encode().partition("key=")[2][:20], line.key.hex(), seeds[0].hex()):
        assert secret not in machine.log


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_it_stops_cleanly_even_in_a_look_up(machine, number):
    (machine.folder / "dns").write_text("hang")
    machine.save(dataclasses.replace(LINE, host="server.test"))
    machine.start("--credentials", "line")
    machine.says("looking up")
    assert machine.stop(number) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_once_fails_if_it_is_stopped_before_it_has_fed(machine, number):
    machine.save(dataclasses.replace(LINE, host="server.test"))
    machine.start("--credentials", "line", "--once")
    machine.says("Trying again")
    assert machine.stop(number) == 1
    assert machine.log.endswith("qeaas: Stopped before the kernel's pool was fed.\n")


def test_the_url_may_end_in_a_route(server, machine):
    machine.save(line := server.enroll("--path", "direct"))
    url = f"coaps://{line.host}:{line.port}"
    assert machine.once(f"{url}/entropy/mixed", "--credentials", "line") == 0
    assert len(machine.pool) == 32
    for route in ("/health", "/entropy/mixed?n=64"):
        assert "with only ?n=32 after it" in fails("feed", url + route)


def test_direct_bytes_are_waited_for_and_never_replaced(serve, machine, tmp_path):
    first = serve()
    machine.save(first.enroll("--path", "direct"))
    machine.start("--credentials", "line")
    machine.says("no quantum source")
    first.stop()
    assert machine.pool == b""
    qrng = Fifo(tmp_path / "qrng")
    try:
        second = serve("--coaps-port", first.coaps_port, "--source", qrng.spec)
        assert machine.is_fed()
        assert second.metric("entropy_bytes_total", path="mixed") == 0
        assert second.metric("entropy_bytes_total", path="direct") >= 64
    finally:
        qrng.unplug()


@pytest.mark.parametrize("mode", ["key", "mutual", "token"])
def test_it_ends_when_it_is_revoked(server, machine, mode):
    name = uuid.uuid4().hex
    if mode == "token":
        (machine.folder / "token").write_text(server.new_token(name))
        machine.start(server.https_url, "--token-file", "token", "--ca", server.ca)
    else:
        machine.save(server.enroll("--mode", mode, name=name))
        machine.start("--credentials", "line")
    assert machine.is_fed()
    server.revoke(name)
    assert machine.status() == 1
    assert machine.log.splitlines()[-1].startswith("qeaas: Refused for good")
    assert "revoked" in machine.log.splitlines()[-1]


def waits_after(*outcomes):
    """What the loop waits after each of these errors and seeds."""
    left, waits = list(outcomes), []

    def fetch():
        if isinstance(outcome := left.pop(0), Exception):
            raise outcome
        return outcome

    class Stop:
        def wait(self, seconds):
            waits.append(seconds)
            return not left

    feeder.keep_fed(fetch, len, 60, Stop())
    return waits


def test_the_pause_doubles_up_to_five_minutes_and_starts_afresh():
    away = ClientError("No answer.")
    *growing, fed, again = waits_after(*[away] * 12, b"seed", away)
    for number, wait in enumerate(growing):
        assert min(2**number, 300) / 2 <= wait <= min(2**number, 300)
    assert (fed, 0.5 <= again <= 1) == (60, True)
    assert waits_after(*(Refused(Response(429, b"", wait)) for wait in (20, 10**9))) == [20, 300]


def test_only_refusals_in_a_row_end_it():
    alert = explain("there", TlsError("", Alert.UNKNOWN_PSK_IDENTITY))
    early_clock = explain("there", TlsError("", Fault.BAD_CERTIFICATE))
    assert len(waits_after(alert, alert, b"seed", alert, alert, *[early_clock] * 5)) == 10
    with pytest.raises(QeaasError, match=r"Refused for good.*has revoked it"):
        waits_after(alert, alert, alert)
    with pytest.raises(QeaasError, match=r"Refused for good.*404"):
        waits_after(*[Refused(Response(404, b""))] * 3)


def test_without_a_key_file_a_rotation_is_reported_and_the_old_key_goes_on(server, machine):
    machine.save(server.enroll(name=(name := uuid.uuid4().hex)))
    succeeds("rotate", name, "--state", server.state)
    machine.start("--credentials", "line")
    machine.says("only with --key-file")
    assert machine.is_fed()
    assert machine.log.count("only with --key-file") == 1


def test_it_follows_rotations_and_then_a_new_line(server, machine):
    machine.save(old := server.enroll(name=(name := uuid.uuid4().hex)))
    history = ("history", name, "--state", server.state)
    machine.start(*KEPT)
    for count in (1, 2):
        assert machine.is_fed()
        succeeds("rotate", name, "--state", server.state)
        eventually(lambda count=count: machine.log.count("Took a new key") == count)
        eventually(lambda count=count: succeeds(*history).count("rotated") == count)
    assert machine.stop() == 0
    assert "WARNING" not in machine.log
    with pytest.raises(ClientError, match="not know this device"), Client(credentials=old) as stale:
        stale.fetch()
    assert stat.S_IMODE((machine.folder / "key.json").stat().st_mode) == 0o600
    assert machine.once(*KEPT) == 0
    machine.save(server.enroll("--force", name=name))
    assert machine.once(*KEPT) == 0


def test_a_new_key_that_cannot_be_stored_is_not_used(server, tmp_path, caplog):
    line = server.enroll(name=(name := uuid.uuid4().hex))
    (folder := tmp_path / "folder").mkdir()
    access = feeder.RenewedAccess(None, KeyFile(folder / "key.json", line), PATIENCE)
    folder.rename(tmp_path / "gone")
    succeeds("rotate", name, "--state", server.state)
    eventually(lambda: access.fetch(None) and "Cannot write" in caplog.text)
    assert access.fetch(None)
    assert caplog.text.count("Cannot write") == 2
    with Client(credentials=line) as client:
        assert client.fetch()


def test_it_joins_once_by_an_invitation(serve, machine, monkeypatch):
    server = serve()
    line = invite(server.state, "--port", server.coaps_port, "--uses", 1)
    machine.save(line)
    with monkeypatch.context() as patch:  # the power fails before the reply is stored
        patch.setattr(KeyFile, "keep", lambda *_: None)
        name = grants.join(None, KeyFile(machine.folder / "key.json", line), PATIENCE)
    assert machine.once(*KEPT) == 0
    assert f"Joined as {name!r}" in machine.log
    assert machine.once(*KEPT) == 0
    assert "Joined" not in machine.log
    assert set(rows(server.state)) == {"batch", name}
    assert machine.once("--credentials", "line", "--key-file", "another.json") == 1
    assert "used up" in machine.log.partition("Refused for good")[2]


def test_a_key_file_of_version_1_opens_and_others_are_left_alone(tmp_path):
    stored = {
        "version": 1,
        "origin": "4db42de168d7fb6598dfd5d76960d71bcb2972e41c5390e67462bdc788dfafeb",
        "id": "second",
        "key": "01" * 32,
    }
    (path := tmp_path / "key.json").write_text(json.dumps(stored))
    assert KeyFile(path, LINE).credentials == dataclasses.replace(LINE, id="second", key=b"\1" * 32)
    moved = dataclasses.replace(LINE, host="elsewhere.test")
    assert KeyFile(path, moved).credentials.id == "second"
    for change in ({"version": 2}, {"key": "01"}, {"id": 7}, {"id": ""}, {"secret": "00"}):
        path.write_text(text := json.dumps(stored | change))
        with pytest.raises(QeaasError, match="newer" if change == {"version": 2} else "damaged"):
            KeyFile(path, LINE)
        assert path.read_text() == text


@given(strategies.binary(max_size=40), strategies.sampled_from([b"", b"\2", b"\1", b"\1" * 33]))
@example(b"\2id", b"\1" * 33)
@example(b"\3id", b"\1" * 33)
def test_a_reply_gives_a_whole_key_or_an_error(tail, head):
    try:
        identity, key, _ = grants.read_grant(head + tail, seed_bytes=0)
    except ClientError:
        return
    assert (head + tail).startswith(b"\1" + key + bytes([len(identity)]) + identity.encode())
    assert (len(key), identity.isalnum()) == (32, True)


def test_the_units_command_works(server, machine):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(REPOSITORY / "extras/deploy/qeaas-feed.service")
    command = unit["Service"]["ExecStart"].replace("\\\n", " ")
    for name in ("CREDENTIALS", "STATE"):
        command = command.replace(f"${{{name}_DIRECTORY}}", ".")
    _, subcommand, *flags = shlex.split(command)
    machine.save(server.enroll())
    assert (subcommand, machine.once(*flags)) == ("feed", 0)
    assert not (machine.folder / "credits").exists()
