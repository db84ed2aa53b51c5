"""The commands on Windows and macOS: for real there, and on Linux through support/desktop.py."""

import csv
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.commands import LOOPBACK, PATIENCE, QEAAS, Server
from support.device import Device

from qeaas import files

ON_LINUX = sys.platform == "linux"
NAME = "caf\u00e9 \u6e29\u5ea6"


@pytest.fixture(scope="module", params=["win32", "darwin"] if ON_LINUX else [sys.platform])
def system(request):
    return request.param


@pytest.fixture(scope="module")
def command(system):
    pretend = (sys.executable, str(Path(__file__).parent / "support/desktop.py"), system)
    return pretend if ON_LINUX else QEAAS


@pytest.fixture(scope="module")
def desktop(command, tmp_path_factory):
    with Server(tmp_path_factory.mktemp("desktop") / "my state", command=command) as server:
        yield server


@pytest.fixture
def run(command):
    """Give the output, or the error if the status is meant to be 1."""

    def run(*arguments, status=0, **environment):
        result = subprocess.run(
            [*command, *map(str, arguments)],
            capture_output=True,
            env={**os.environ, **environment},
            timeout=PATIENCE,
        )
        assert result.returncode == status, result.stderr
        return result.stderr if status else result.stdout

    return run


def test_a_device_is_enrolled_served_and_revoked(run, desktop, tmp_path):
    state = ("--state", desktop.state)
    run("enroll", NAME, *state, "--output", line := tmp_path / "line")
    assert len(run("fetch", "--credentials", line)) == 65
    assert NAME in run("devices", *state).decode()
    run("revoke", NAME, *state)
    assert b"revoked" in run("fetch", "--credentials", line, status=1)
    assert [row["revoked"] for row in json.loads(run("devices", "--json", *state)) if row["id"]]


def test_a_token_fetches_bytes_that_no_line_end_spoils(run, system, desktop, tmp_path):
    (token := tmp_path / "token").write_bytes(run("token", "me", "--state", desktop.state))
    assert b"\r" not in token.read_bytes()
    flags = (desktop.https_url, "--token-file", token, "--raw", "-n", 20_000)
    assert len(run("fetch", *flags, "--ca", desktop.ca)) == 20_000
    assert b"check the CA" in run("fetch", *flags, status=1)
    if ON_LINUX and system == "win32":
        assert run("fetch", *flags, WINDOWS_ROOT=str(desktop.ca))


def test_the_admin_port_answers(run, desktop):
    assert desktop.admin_url in run("status", "--state", desktop.state).decode()


def test_a_list_keeps_its_names(run, state, tmp_path):
    (names := tmp_path / "names").write_text(f"{NAME}\n", "utf-16")
    table = run("enroll", "--list", names, "--state", state, "--host", "127.0.0.1").decode()
    assert [row["name"] for row in csv.DictReader(table.split("\n"))] == [NAME]


def test_the_state_folder_is_in_the_usual_place(run, system, tmp_path):
    (sketch := tmp_path / "My Sketch").mkdir()
    places = {"XDG_STATE_HOME": "", "HOME": str(tmp_path), "LOCALAPPDATA": str(tmp_path / "Local")}
    run("enroll", "a", "--host", "127.0.0.1", "--sketch", sketch, **places)
    usual = tmp_path / ("Local/qeaas" if system == "win32" else ".local/state/qeaas")
    assert (usual / "devices.db").exists()
    assert "qe1;" in (sketch / "qentropy_credentials.h").read_text()


def test_a_bounced_or_oversized_datagram_stops_nothing(run, desktop):
    credentials = desktop.enroll("--mode", "mutual")
    for _ in range(5):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as gone:
            for datagram in (bytes(5000), *Device(credentials).output()):
                gone.sendto(datagram, ("127.0.0.1", desktop.coaps_port))
    assert len(run("fetch", "--state", desktop.state)) == 65


def test_a_second_server_cannot_take_the_ports(run, desktop, state):
    for flag, port in (("--coaps-port", desktop.coaps_port), ("--https-port", desktop.https_port)):
        error = run("serve", "--state", state, *LOOPBACK, flag, port, status=1)
        assert f"another {flag}" in error.decode()


@pytest.mark.parametrize("flags", [("--workers", 2), ("--feed-kernel",)])
def test_what_needs_linux_says_so_in_one_line(run, state, flags):
    (line,) = run("serve", "--state", state, *LOOPBACK, *flags, status=1).splitlines()
    assert flags[0].encode() in line and b"Linux" in line


def test_a_capture_is_checked(run, tmp_path):
    (capture := tmp_path / "capture").write_bytes(os.urandom(1_100_000))
    assert b"PASS" in run("check", capture)


def test_a_file_that_is_open_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "file").write_bytes(b"old")
    reader, replace = path.open("rb"), Path.replace

    def as_on_windows(new, old):
        if not reader.closed:
            raise PermissionError
        return replace(new, old)

    if sys.platform != "win32":
        monkeypatch.setattr(Path, "replace", as_on_windows)
        monkeypatch.setattr(files, "_REPLACE_PAUSES", [0.05] * 1000)
    threading.Timer(0.1, reader.close).start()
    files.write_atomically(path, b"new", files.PRIVATE)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"new"]


if sys.platform == "win32":

    def test_a_configuration_may_name_a_drive(run, state, tmp_path):
        (config := tmp_path / "qeaas.toml").write_text(f'state = "{state}"', "utf-8")
        run("token", "me", "--config", config)
        assert (state / "devices.db").exists()

    @pytest.mark.parametrize("name", ["", "devices.db", "ca.key", "operator.key"])
    def test_only_the_user_and_the_system_may_open_the_state(desktop, name):
        rules = subprocess.check_output(["icacls", desktop.state / name], text=True)
        assert rules.count(":(") == 2
        assert f"\\{os.environ['USERNAME']}:(".lower() in rules.lower()
