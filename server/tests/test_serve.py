"""Starting, running and stopping `qeaas serve`."""

import dataclasses
import os
import signal
import socket
import subprocess
import sys

import aiocoap
import pytest
from support.commands import LOOPBACK, PATIENCE, QEAAS, eventually, fails, succeeds
from support.device import UdpDevice

from qeaas.client import Client, ClientError
from qeaas.credentials import Credentials


def test_the_first_start_makes_its_folder_and_says_what_is_next(server):
    assert "no quantum source" in server.log
    assert f"qeaas enroll my-board --sketch path/to/sketch --state {server.state}" in server.log
    assert server.state.stat().st_mode & 0o777 == 0o700
    files = filter(lambda path: path.is_file(), server.state.rglob("*"))
    modes = {file.name: file.stat().st_mode & 0o777 for file in files}
    assert {name for name, mode in modes.items() if mode != 0o600} == {"ca.pem", "ca-ecdsa.pem"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_cleanly_and_tells_the_devices(serve, number):
    server = serve()
    with UdpDevice(server.enroll()) as device, server.https() as client:
        client.fetch()
        assert server.stop(number) == 0
        assert device.wait_for_close()


def test_revocation_reaches_an_open_connection(server):
    with UdpDevice(server.enroll(name="lost board")) as device:
        assert device.get().code == aiocoap.CONTENT
        server.revoke("lost board")
        assert device.wait_for_close()


def test_a_restart_keeps_devices_and_a_kept_client_recovers(serve):
    server = serve()
    with Client(credentials=server.enroll("--mode", "mutual"), timeout=4) as client:
        client.fetch()
        server.stop()
        restarted = serve("--coaps-port", server.coaps_port, "--idle-timeout", 1)
        assert client.fetch()
    with UdpDevice(restarted.enroll()) as idle:
        assert idle.wait_for_close()


def test_ipv6(serve):
    server = serve("--bind", "::1")
    credentials = Credentials.decode(succeeds("enroll", "six", "--state", server.state))
    assert (credentials.host, credentials.port) == ("::1", server.coaps_port)
    with Client(credentials=credentials) as client:
        assert client.fetch()
    with Client(f"https://[::1]:{server.https_port}", token=server.token, ca=server.ca) as client:
        assert client.fetch()


DEFAULTS_IN_A_NAMESPACE = """
ip link set lo up
ip address add 192.0.2.7/24 dev lo
"$@" serve --source os $BIND > log 2>&1 &
trap "kill $!; wait" EXIT
until grep -q Next log; do kill -0 $!; sleep 0.05; done
"$@" enroll board > line
"$@" fetch --credentials line
for url in $URLS; do "$@" fetch $url; done
"""


@pytest.mark.parametrize(
    ("bind", "urls"),
    [
        ("", "coaps://[::1] coaps://127.0.0.9 https://127.0.0.1:4433"),
        ("--bind 0.0.0.0", "coaps://127.0.0.9"),
    ],
)
def test_the_defaults_serve_every_address_of_the_machine(tmp_path, bind, urls):
    """A reply to 127.0.0.9 is accepted only if it also comes from there."""
    command = [
        "unshare",
        "-rn" if os.geteuid() else "-n",
        "sh",
        "-ec",
        DEFAULTS_IN_A_NAMESPACE,
        "sh",
        *QEAAS,
    ]
    path = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    environment = {**os.environ, "BIND": bind, "URLS": urls, "PATH": path}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=2 * PATIENCE)
    assert [len(line) for line in output.split()] == [64] * (1 + len(urls.split()))
    credentials = Credentials.decode((tmp_path / "line").read_text())
    assert (credentials.host, credentials.port) == ("192.0.2.7", 5684)
    assert "coaps://192.0.2.7:5684" in (tmp_path / "log").read_text()
    assert (tmp_path / "default-state/qeaas/ca.pem").exists()


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("flag", ["coaps", "https"])
def test_a_port_in_use_is_named(server, state, flag, workers):
    port = getattr(server, f"{flag}_port")
    error = fails(
        "serve", "--state", state, *LOOPBACK, f"--{flag}-port", port, "--workers", workers
    )
    assert f"127.0.0.1:{port}" in error
    assert f"choose another --{flag}-port" in error


def test_a_source_that_cannot_be_opened_stops_the_start(state, tmp_path):
    missing = tmp_path / "qrandom0"
    assert str(missing) in fails(
        "serve", "--state", state, *LOOPBACK, "--source", f"device:{missing}"
    )


def test_metrics_count_bytes_handshakes_and_latency(serve):
    server = serve("--log-level", "debug")
    credentials = server.enroll()
    with Client(credentials=credentials) as client:
        entropy = client.fetch(100)
    with (
        pytest.raises(ClientError),
        Client(credentials=dataclasses.replace(credentials, key=bytes(32))) as client,
    ):
        client.fetch()
    assert server.metric("entropy_bytes_total", path="mixed") == 100
    assert server.metric("entropy_bytes_total", path="direct") == 0
    for result in ("ok", "wrong_key"):
        assert server.metric("handshakes_total", protocol="coaps", mode="key", result=result) == 1
    assert server.metric("requests_total", protocol="coaps", status="200") == 1
    assert server.metric("request_seconds_bucket", protocol="coaps", le="+Inf") == 1
    assert server.metric("handshake_seconds_sum", protocol="coaps") > 0
    for secret in (entropy, credentials.key, server.token.encode()):
        assert secret.hex() not in server.log
        assert repr(secret)[2:-1] not in server.log


def test_it_serves_from_a_folder_that_it_cannot_write(serve, state):
    """As on a machine that gets a copy of the folder, or whose disk is full."""
    line = succeeds("enroll", "board", "--state", state, "--host", "127.0.0.1")
    (state / "served.json").mkdir()
    (state / "devices.db").chmod(0o400)
    server = serve()
    assert "WARNING Cannot use the state folder" in server.log
    with Client(f"coaps://127.0.0.1:{server.coaps_port}", credentials=line) as client:
        assert client.fetch()


def test_plain_http_and_port_checks_do_no_harm(server):
    for data in (b"", b"GET / HTTP/1.1\r\n\r\n", os.urandom(500)):
        with socket.create_connection(("127.0.0.1", server.https_port), PATIENCE) as tcp:
            tcp.sendall(data)
    eventually(lambda: "http request" in server.log)
    assert server.metric("direct_available") == 0


def test_a_closed_pipe_ends_fetch_quietly(server):
    command = [*QEAAS, "fetch", "--state", server.state, "-n", "100000000", "--raw"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as fetch:
        assert len(fetch.stdout.read(10)) == 10
        fetch.stdout.close()
        assert fetch.stderr.read() == b""


def test_the_client_does_not_import_the_server():
    code = "import sys, qeaas.client; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"qeaas.entropy", "qeaas.service", "qeaas.state"} & set(modules)
