"""A hardware source behind the real server, with one process and with workers."""

import json
import os
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aiocoap
import pytest
from entropy.helpers import Fifo, compile_library
from support.commands import LOOPBACK, PATIENCE, QEAAS, Server, eventually, fails
from support.device import UdpDevice

from qeaas.client import Client, Refused


@pytest.fixture(scope="module", params=[1, 2], ids=["one process", "workers"])
def hardware(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hardware")
    fifo = Fifo(folder / "qrng")
    flags = ("--source", fifo.spec, "--rate", 0, "--workers", request.param)
    try:
        with Server(folder / "state", *flags) as server:
            eventually(lambda: server.metric("direct_available"))
            yield server, fifo
    finally:
        fifo.unplug()


def workers_of(server):
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(c) for c in children if b"spawn_main" in Path(f"/proc/{c}/cmdline").read_bytes()]


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_enroll_chooses_the_direct_path_unless_told(hardware):
    server, fifo = hardware
    assert fifo.spec in server.log
    assert "no quantum source" not in server.log
    assert server.enroll().path == "direct"
    assert server.enroll("--path", "mixed").path == "mixed"


def test_no_two_replies_share_bytes_under_concurrent_load(hardware):
    server, _ = hardware
    before = server.metric("entropy_bytes_total")
    clients = [Client(credentials=server.enroll(), timeout=PATIENCE) for _ in range(8)]
    clients += [server.https(timeout=PATIENCE) for _ in range(4)]

    def draw(client):
        replies = []
        with client:
            while len(replies) < 60:
                try:
                    path = ("direct", "direct", "mixed")[len(replies) % 3]
                    replies.append(client.fetch(17 + 13 * len(replies), path))
                except Refused as refusal:
                    assert refusal.status == 503
        return replies

    with ThreadPoolExecutor(len(clients)) as pool:
        replies = [reply for replies in pool.map(draw, clients) for reply in replies]
    windows = [reply[at : at + 12] for reply in replies for at in range(len(reply) - 11)]
    assert len(set(windows)) == len(windows) > 250_000
    assert server.metric("entropy_bytes_total") - before == sum(map(len, replies))


def test_a_failed_source_stops_direct_entropy_until_it_recovers(hardware):
    server, fifo = hardware
    with UdpDevice(server.enroll()) as device, server.https(timeout=PATIENCE) as client:

        def open_api(route, request=None):
            return client.request("POST" if request else "GET", f"/v1/{route}", request)

        def passes():
            return [
                r["test_result"] for r in json.loads(open_api("healthtest").body)["test_result"]
            ]

        assert json.loads(open_api("capabilities").body)["entropy"]["entropy_types"][0] == "direct"
        assert passes() == [1.0]
        fifo.produce = bytes
        try:
            eventually(
                lambda: open_api("entropy", {"block_size": 1024, "block_count": 64}).status == 503
            )
            eventually(lambda: passes() == [0.0])
            refusal = device.get("/entropy/direct")
            assert (refusal.code, refusal.opt.max_age > 0) == (aiocoap.SERVICE_UNAVAILABLE, True)
            assert device.get("/entropy/mixed").code == aiocoap.CONTENT
            health = client.health()
            assert (health["status"], health["direct"]) == ("degraded", False)
            # A new connection may reach the other worker, which has not heard yet.
            eventually(lambda: server.metric("source_failures_total", source=fifo.spec) >= 1)
        finally:
            fifo.produce = os.urandom
        eventually(lambda: device.get("/entropy/direct").code == aiocoap.CONTENT)
        eventually(lambda: passes() == [1.0])


def test_health_gives_the_rate_the_estimate_and_what_was_tested(hardware):
    server, _ = hardware
    with server.https(timeout=PATIENCE) as client:
        eventually(lambda: client.health()["status"] == "ok")  # a worker learns it a second late
        (source,) = client.health()["sources"]
    assert source["bytes_per_second"] > 1000 < server.metric("source_raw_bytes_per_second")
    assert source["estimated_entropy"] > source["claimed_entropy"] == 7
    assert source["estimated_by"]
    assert "processing" in source["tested"]


def test_a_late_quantis_is_found_and_then_missed_until_the_operator_does_without(serve, tmp_path):
    library = compile_library("fake_quantis.c", tmp_path)
    plug = tmp_path / "plugged-in"

    def start(source):
        command = ("env", f"FAKE_QUANTIS_PLUG={plug}", *QEAAS)
        return serve("--source", source, "--quantis-library", library, command=command)

    def condition(server):
        with server.https(timeout=PATIENCE) as client:
            offer = json.loads(client.request("GET", "/v1/capabilities").body)["entropy"]
            unasked = client.request("POST", "/v1/entropy", {"block_size": 32})
            return client.health()["status"], offer["entropy_types"][0], unasked.status

    server = start("auto")
    assert condition(server) == ("ok", "mixed", 200)
    plug.touch()
    eventually(lambda: condition(server) == ("ok", "direct", 200))
    server.stop()
    plug.unlink()
    for source, expected in (
        ("auto", ("degraded", "direct", 503)),
        ("auto", ("degraded", "direct", 503)),
        ("os", ("ok", "mixed", 200)),
        ("auto", ("ok", "mixed", 200)),
    ):
        server = start(source)
        assert condition(server) == expected
        server.stop()


def test_workers_share_one_rate_replace_their_dead_and_stop_on_ctrl_c(serve, tmp_path):
    server = serve("--workers", 2, "--rate", 1)
    credentials = server.enroll()
    codes = []
    for _ in range(12):
        with UdpDevice(credentials) as device:
            codes.append(device.get("/entropy/mixed?n=1024").code.dotted)
    assert codes == ["2.05"] + ["4.29"] * 11

    flags = (*LOOPBACK, "--coaps-port", server.coaps_port, "--workers", 2)
    assert "in use" in fails("serve", "--state", tmp_path / "second", *flags)

    victim, survivor = workers_of(server)
    os.kill(victim, signal.SIGKILL)
    for _ in range(12):
        with Client(credentials=credentials, timeout=PATIENCE) as client:
            assert client.health()["version"]
    eventually(lambda: not server.metric("troubles"))
    eventually(lambda: "starting another" in server.log and len(workers_of(server)) == 2)
    workers = workers_of(server)
    assert survivor in workers

    os.killpg(server.process.pid, signal.SIGINT)
    assert server.process.wait(PATIENCE) == 0
    assert not any(map(running, workers))


def test_workers_end_with_a_killed_parent(serve):
    with tempfile.TemporaryDirectory() as short:
        server = serve("--workers", 2, "--local-socket", f"{short}/entropy")
        workers = workers_of(server)
        assert len(workers) == 2
        server.stop(signal.SIGKILL)
        eventually(lambda: not any(map(running, workers)))
