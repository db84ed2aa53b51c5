"""What the server records of each device, as `qeaas devices` then finds it."""

import dataclasses
import json

import pytest
from support.commands import PATIENCE, eventually, succeeds
from support.device import UdpDevice
from support.web import http

from qeaas.client import Client, ClientError
from qeaas.state.fleet import Fleet


def row(server, name):
    (found,) = Fleet(server.state).page(search=name).rows
    return found


def refill_in_one_round_trip(credentials):
    with UdpDevice(credentials) as device:
        device.channel.close()
        device.send(device.output())


@pytest.mark.parametrize("workers", [1, 2])
def test_refills_add_up_over_workers_and_restarts(serve, workers):
    server = serve("--workers", workers)
    credentials = server.enroll(name="busy")
    server.enroll(name="idle")
    registry = (server.state / "devices.db").stat()
    for _ in range(10):
        refill_in_one_round_trip(credentials)
    eventually(lambda: row(server, "busy").activity.refills == 10)
    with Client(credentials=credentials, timeout=PATIENCE) as client:
        client.fetch(100)
    server.stop()
    assert (server.state / "devices.db").stat().st_mtime_ns == registry.st_mtime_ns

    again = serve("--coaps-port", server.coaps_port)
    refill_in_one_round_trip(credentials)
    again.stop()
    activity = row(server, "busy").activity
    assert (activity.refills, activity.mixed_bytes, activity.direct_bytes) == (12, 11 * 32 + 100, 0)
    listed = json.loads(succeeds("devices", "--json", "--state", server.state))
    assert [(d["name"], d["refills"], d["address"]) for d in listed] == [
        ("busy", 12, "127.0.0.1"),
        ("idle", 0, None),
    ]


def test_each_refusal_is_kept_with_its_reason(serve):
    server = serve("--rate", 1)
    names = ("wrong", "stolen", "replaced", "direct", "greedy")
    fleet = {name: server.enroll(name=name) for name in names}
    fleet["wrong"] = dataclasses.replace(fleet["wrong"], key=bytes(32))
    server.revoke("stolen")
    server.enroll("--force", name="replaced")
    for name in names[:3]:
        with pytest.raises(ClientError), Client(credentials=fleet[name]) as client:
            client.fetch()
    with UdpDevice(fleet["direct"]) as direct, UdpDevice(fleet["greedy"]) as greedy:
        direct.get("/entropy/direct")
        greedy.get()
        greedy.get()
    server.stop()
    reasons = ("key is wrong", "is revoked", "old key", "no quantum source", "over 1 bytes")
    for name, reason in zip(names, reasons, strict=True):
        found = row(server, name)
        assert found.refused and reason in found.activity.refusal
        assert found.activity.refused_from == "127.0.0.1"
        assert (found.activity.last_seen is None) == (name in names[:3])


def test_a_token_for_the_metrics_gets_nothing_else(open_server):
    token = succeeds("token", "scraper", "--scope", "metrics", "--state", open_server.state)
    header = f"Authorization: Bearer {token}"
    assert http(open_server, "GET /metrics", header)[0] == 200
    for route in (
        *("GET /entropy/mixed", "GET /random_number/8", "POST /v1/entropy", "GET /health"),
        *("GET /metrics/../entropy/mixed", "GET /%65ntropy/mixed"),
    ):
        assert http(open_server, route, header)[0] == 403


def test_activity_that_cannot_be_written_is_kept_and_stops_nothing(serve):
    server = serve()
    (server.state / "activity.db").mkdir()
    credentials = server.enroll(name="board")
    refill_in_one_round_trip(credentials)
    eventually(lambda: server.metric("troubles", kind="activity"))
    assert "Activity is not being recorded" in server.log
    refill_in_one_round_trip(credentials)
    (server.state / "activity.db").rmdir()
    eventually(lambda: row(server, "board").activity.refills == 2)
