"""A running server whose database is stopped, or frozen."""

import asyncio
import json
import time
from unittest.mock import Mock

import aiocoap
import pytest
from postgres_cluster import PASSWORD, Cluster
from support.board import (
    invite,
    join,
    join_request,
    joiner,
    next_key,
    post,
    refills,
    rotate,
)
from support.commands import LOOPBACK, eventually, fails, qeaas, succeeds
from support.device import UdpDevice
from support.joining import rows
from support.registries import fleet_of, settle
from support.web import admin, http

from qeaas.runtime.recorder import Recorder
from qeaas.state.model import Activity, StateError
from qeaas.tls.causes import TlsError


@pytest.fixture(scope="module")
def cluster():
    """Not the one that other tests' servers use."""
    with Cluster() as running:
        yield running


def status_of(server, token):
    return http(server, "GET /entropy/mixed", f"X-API-KEY: {token}")[0]


def says(server, status, text):
    code, body = admin(server, "/ready")
    return code == status and text in body


@pytest.mark.parametrize("outage", [Cluster.stopped, Cluster.frozen])
def test_it_serves_whom_it_knows_and_catches_up(serve, cluster, monkeypatch, outage):
    url = cluster.new_database("guarded").replace("@", f":{PASSWORD}@")
    server = serve("--registry", url)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "2")
    board, stolen, old, waiting = (server.enroll(name=name) for name in ("a", "b", "c", "d"))
    invitation, token = invite(server, "batch", "--uses", 1), server.new_token("script")
    server.revoke("b")
    rotate(server.state, "c", "d")
    new = next_key(old)
    settle(server)
    with outage(cluster):
        assert refills(board) and refills(new)
        eventually(lambda: says(server, 503, "The database does not answer"))
        assert refills(board) and status_of(server, token) == 200
        assert status_of(server, "unknown") == 503
        for refused in (stolen, old):
            with pytest.raises(TlsError):
                refills(refused)
        with joiner(invitation) as joining, UdpDevice(waiting) as rotating:
            replies = joining.exchange(join_request(invitation)), rotating.exchange(post("/key"))
        assert {reply.code for reply in replies} == {aiocoap.SERVICE_UNAVAILABLE}
        error = fails("revoke", "a", "--state", server.state)
        assert f"Cannot use the database postgresql://guarded@127.0.0.1:{cluster.port}/" in error
        status = qeaas("status", "--state", server.state)
        assert status.status == 3 and "revocations are refused" in status.out
        assert 'qeaas_troubles{kind="database"} 1' in admin(server, "/metrics")[1]
        assert admin(server, "/devices.json")[0] == 503
        assert len(succeeds("fetch", "--state", server.state)) == 64
        still_down = time.time()
        shown = error + status.out + admin(server, "/status.json")[1]
    eventually(lambda: says(server, 200, "ready"))
    assert refills(join(invitation)[0]) and refills(next_key(waiting))
    eventually(lambda: rows(server.state)["a"]["refills"] == 2)
    eventually(lambda: rows(server.state)["c"]["id"] == new.id)
    eventually(lambda: rows(server.state)["c"]["likely_clone"])
    history = fleet_of(server.state).history
    (sighting,) = eventually(lambda: [e for e in history("c") if e.what == "likely clone"])
    assert sighting.at < still_down
    assert "has caught up" in server.log and PASSWORD not in shown + server.log
    eventually(lambda: json.loads(admin(server, "/status.json")[1])["status"] == "ok")


def test_after_the_grace_nobody_is_served_until_it_is_back(serve, cluster):
    server = serve("--registry", cluster.new_database(), "--registry-grace", 3, "--workers", 2)
    board, token = server.enroll(), server.token
    with UdpDevice(board) as connected, cluster.stopped():
        assert connected.wait_for_close()
        eventually(lambda: says(server, 503, "registry of devices cannot be read"))
        eventually(lambda: "--registry-grace), so a revocation" in server.log)
        eventually(lambda: {status_of(server, token) for _ in range(8)} == {503})
        assert "Cannot use the database" in fails("serve", *LOOPBACK, "--state", server.state)
    eventually(lambda: says(server, 200, "ready"))
    assert refills(board) and status_of(server, token) == 200


@pytest.mark.parametrize(("cut_off", "tries"), [(True, 1), (False, 2)])
def test_a_stop_does_not_wait_again_for_a_database_that_is_down(cut_off, tries):
    usage, fleet = Mock(), Mock()
    usage.take_activity.return_value = {"board": Activity(refills=1)}
    fleet.record.side_effect = StateError("It does not answer.")

    async def start_and_stop():
        async with Recorder(usage, fleet, lambda: cut_off).running():
            await asyncio.sleep(0)

    asyncio.run(start_and_stop())
    assert fleet.record.call_count == tries
