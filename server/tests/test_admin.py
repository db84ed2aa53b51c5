"""The admin port and `qeaas status`."""

import contextlib
import dataclasses
import http.client
import json
import os
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from entropy.helpers import Fifo
from support.commands import LOOPBACK, PATIENCE, QEAAS, eventually, fails, qeaas, succeeds
from support.registries import ON_BOTH

from qeaas.admin.timeline import POINTS, SAMPLE_SECONDS, SPANS, Timeline
from qeaas.client import Client
from qeaas.entropy import Health, SourceHealth
from qeaas.state.fleet import Fleet

ROUTES = ("/", "/main.js", "/metrics", "/ready", "/status.json", "/timeline.json", "/devices.json")


def get(url, target, method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE)
    with contextlib.closing(connection):
        connection.request(method, target, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.headers, reply.read()


def address_of(server):
    return "127.0.0.1", urlsplit(server.admin_url).port


@ON_BOTH
def test_it_gives_no_secret_and_no_entropy(server):
    credentials = server.enroll(name="0 listed first")
    secrets = [credentials.key.hex(), server.token, (server.state / "operator.key").read_text()]
    bodies = b"".join(get(server.admin_url, route)[2] for route in ROUTES).decode()
    assert "0 listed first" in bodies
    assert not any(secret.strip()[:16] in bodies for secret in secrets)
    for route in ("/entropy/mixed", "/random_number/8", "/../port.py", "/ca.key", "/%2e%2e/"):
        assert get(server.admin_url, route)[0] == 404


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_is_read_only_and_for_our_own_names(server, route):
    status, headers, body = get(server.admin_url, route, "HEAD")
    assert (status, body) == (200, b"")
    assert "default-src 'self'" in headers["Content-Security-Policy"]
    assert get(server.admin_url, route, "POST")[0] == 405
    assert get(server.admin_url, route, Host="rebound.example")[0] == 403


def test_a_host_is_ours_by_its_whole_name_at_any_port(serve):
    server = serve("--host", "Entropy.example.org")
    hosts = {
        200: ("localhost:9000", "LOCALHOST.", "[::1]:8433", "127.0.0.1", "entropy.example.org:80"),
        403: ("localhost.example.org", "127.0.0.1.example.org", "192.0.2.200", "", "\xe9"),
        400: ("[",),
    }
    for status, names in hosts.items():
        assert {get(server.admin_url, "/ready", Host=name)[0] for name in names} == {status}


@pytest.mark.parametrize(
    "target",
    [
        *("/devices.json?order=key", "/devices.json?show=%27", "/devices.json?offset=-1"),
        *("/devices.json?direction=;", "/timeline.json?span=7"),
    ],
)
def test_a_bad_parameter_is_named(server, target):
    status, _, body = get(server.admin_url, target)
    assert (status, body.split()[0].decode()) == (400, target.partition("?")[2].partition("=")[0])


@pytest.mark.parametrize("search", ["%25", "%27%20OR%201--", "%ff%00", "%ed%a0%80"])
@ON_BOTH
def test_a_search_is_only_text(server, search):
    server.enroll()
    assert json.loads(get(server.admin_url, f"/devices.json?search={search}")[2])["total"] == 0


def test_rubbish_and_idle_sockets_lock_nobody_out(server):
    with contextlib.ExitStack() as stack:
        for data in (b"\x16\x03\x01", b"GET / HTTP/1.1\r\nA: " + b"a" * 200_000):
            client = stack.enter_context(socket.create_connection(address_of(server), PATIENCE))
            client.sendall(data)
            assert client.recv(10) == b"HTTP/1.1 4"
        for _ in range(100):
            stack.enter_context(socket.create_connection(address_of(server), PATIENCE))
        assert get(server.admin_url, "/ready")[0] == 200


def test_a_port_that_was_named_and_is_taken_stops_the_start(server, state):
    error = fails("serve", "--state", state, *LOOPBACK, "--admin-port", address_of(server)[1])
    assert "choose another --admin-port" in error


TWO_SERVERS = """
ip link set lo up
trap 'kill $servers; wait' EXIT
for name in first second; do
    "$@" serve --state $name --source os --coaps-port 0 --https-port 0 > $name.log 2>&1 &
    servers="$servers $!"
    until grep -q Next $name.log; do kill -0 $!; sleep 0.05; done
done
"$@" status --state second
"""


def test_the_usual_port_is_on_loopback_and_a_second_server_takes_another(tmp_path):
    command = ["unshare", "-rn" if os.geteuid() else "-n", "sh", "-ec", TWO_SERVERS, "sh", *QEAAS]
    environment = {**os.environ, "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    output = subprocess.check_output(command, cwd=tmp_path, env=environment, timeout=2 * PATIENCE)
    assert "Status:  http://127.0.0.1:8433/\n" in (tmp_path / "first.log").read_text()
    url = output.split()[-1].decode()
    assert f"Status:  {url} (port 8433 is taken)" in (tmp_path / "second.log").read_text()


def test_status_says_what_was_served_and_when_the_server_is_gone(serve, monkeypatch):
    server = serve("--workers", 2)
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    with Client(credentials=server.enroll(), timeout=PATIENCE) as client:
        client.fetch(100)
    text = succeeds("status", "--state", server.state)
    for part in ("is ok", "2 workers", "not quantum", "1 refill;", "100 mixed", server.admin_url):
        assert part in text
    status = ("status", "--json", "--state", server.state)
    eventually(lambda: json.loads(succeeds(*status))["devices"]["enrolled"] == 1)
    server.stop()
    assert "not running" in fails(*status)
    serve("--admin-port", address_of(server)[1], state=server.state.with_name("another"))
    assert "something else answers" in fails(*status)


def test_a_quarantine_shows_everywhere_and_stays_in_the_history(serve, tmp_path):
    def history():
        return [event.what for event in Fleet(server.state).history(fifo.spec)]

    fifo = Fifo(tmp_path / "qrng")
    try:
        server = serve("--source", fifo.spec, "--rate", 0)
        eventually(lambda: get(server.admin_url, "/ready")[0] == 200)
        assert "Entropy: quantum" in succeeds("status", "--state", server.state)
        fifo.produce = bytes
        with server.https(timeout=PATIENCE) as client:
            request = {"block_size": 1024, "block_count": 64}
            eventually(lambda: client.request("POST", "/v1/entropy", request).status == 503)
        eventually(lambda: history() == ["quarantined"])
        status, _, reason = get(server.admin_url, "/ready")
        assert status == 503 and f"{fifo.spec} is quarantined: " in reason.decode()
        result = qeaas("status", "--state", server.state)
        assert result.status == 3 and "NOT quantum" in result.out
        fifo.produce = os.urandom
        eventually(lambda: history()[-1] == "recovered")
        server.stop()
    finally:
        fifo.unplug()
    assert "quarantined" in succeeds("history", "--state", server.state)


def test_a_lost_registry_is_not_ready(serve):
    server = serve()
    registry = server.state / "devices.db"
    aside = registry.rename(server.state / "aside")
    eventually(lambda: b"registry" in get(server.admin_url, "/ready")[2])
    assert get(server.admin_url, "/devices.json")[0] == 503
    result = qeaas("status", "--state", server.state)
    assert result.status != 0 and "devices.db" in result.out + result.err
    aside.rename(registry)
    eventually(lambda: get(server.admin_url, "/ready")[0] == 200)


def test_systemds_watchdog_is_told_that_the_server_lives(serve, tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path.name}{os.getpid()}")
        systemd.settimeout(PATIENCE)
        serve(command=("env", f"NOTIFY_SOCKET=@{tmp_path.name}{os.getpid()}", *QEAAS))
        assert systemd.recv(64) == b"WATCHDOG=1"


def test_the_timeline_is_bounded_and_loses_neither_a_refill_nor_a_short_quarantine():
    timeline, source = Timeline(), SourceHealth("a", "healthy", "", 7, 7.5, 0)
    samples = 2 * SPANS[-1] // SAMPLE_SECONDS
    for number in range(samples + 1):
        health = Health((dataclasses.replace(source, failures=int(number > samples - 50)),))
        latest = timeline.snapshot(number * SAMPLE_SECONDS, 3 * number, 0, health)
        if number < samples:
            timeline.add(latest)
    for span in SPANS:
        steps = timeline.steps(span, latest)
        assert (len(steps), steps[-1]["end"] - steps[0]["start"]) == (POINTS, span)
        assert sum(step["refills"] for step in steps) == 3 * span // SAMPLE_SECONDS
        assert [step["sources"]["a"]["state"] for step in steps].count("quarantined") == 1
