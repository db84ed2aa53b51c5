"""Two running servers on one database."""

import dataclasses
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import aiocoap
import pytest
from playwright.sync_api import expect
from support.board import ask_to_join, invite, join, next_key, refills, rotate
from support.commands import Server, eventually, succeeds
from support.device import UdpDevice
from support.joining import rows
from support.registries import settle, share, sql
from support.web import admin, http
from test_browser import MARKUP, chromium

from qeaas.tls.causes import Alert, TlsError


@pytest.fixture(scope="module")
def pair(tmp_path_factory, cluster):
    folder = tmp_path_factory.mktemp("pair")
    with (
        Server(share(folder / "first", cluster.new_database())) as first,
        Server(shutil.copytree(first.state, folder / "second")) as second,
    ):
        yield first, second


def at(server, credentials):
    return dataclasses.replace(credentials, port=server.coaps_port)


def machines(server):
    listed = json.loads(admin(server, "/status.json")[1])["machines"]
    return {machine["name"].rpartition(":")[2]: machine for machine in listed}


def test_what_is_issued_on_one_works_on_the_other_at_the_first_try(pair):
    first, second = pair
    invitation = invite(first, "eager")
    for number in range(5):
        assert refills(at(second, first.enroll()))
        assert refills(at(second, join(invitation)[0]))
        token = first.new_token(f"token-{number}")
        assert http(second, "GET /entropy/mixed", f"X-API-KEY: {token}")[0] == 200
    with pytest.raises(TlsError) as refusal:
        refills(dataclasses.replace(first.enroll(), id="stranger"))
    assert refusal.value.cause is Alert.UNKNOWN_PSK_IDENTITY


@pytest.mark.parametrize("mode", ["key", "mutual"])
def test_a_revocation_closes_a_connection_on_the_other(pair, mode):
    first, second = pair
    board = at(second, first.enroll("--mode", mode, name=f"stolen {mode}"))
    settle(second)
    with UdpDevice(board) as connected:
        first.revoke(f"stolen {mode}")
        assert connected.wait_for_close()
    assert f"'stolen {mode}' is revoked" in second.log


def test_a_rotation_may_change_machines_at_every_step(pair):
    old = pair[0].enroll(name="wanderer")
    for here, there in (pair, pair[::-1]):
        with UdpDevice(at(here, old)) as kept:
            rotate(there.state, "wanderer")
            new = next_key(at(here, old))
            assert next_key(at(there, old)).key == new.key
            assert refills(at(there, new)) and refills(at(here, new))
            assert kept.wait_for_close()
        old = new
    assert not any("clone" in server.log for server in pair)
    assert (row := rows(pair[1].state)["wanderer"])["id"] == old.id and not row["likely_clone"]


def test_machines_that_race_give_out_each_place_once(pair):
    invitation = invite(pair[0], "rush", "--uses", 7)
    requests = [(at(s, invitation), secret) for secret in map(os.urandom, [32] * 12) for s in pair]
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda request: ask_to_join(*request), requests))
    keys = [reply.payload[1:33] for reply in replies if reply.code == aiocoap.CREATED]
    assert (len(keys), len(set(keys)), rows(pair[1].state)["rush"]["used"]) == (14, 7, 7)


def test_each_shows_the_whole_fleet_and_its_machines(pair, tmp_path):
    first, second = pair
    board = first.enroll(name="roamer")
    assert all(refills(at(server, board)) for server in (first, second, second))
    eventually(lambda: rows(first.state)["roamer"]["refills"] == 3)
    with Server(shutil.copytree(first.state, tmp_path / "stopped")) as stopped:
        eventually(lambda: machines(first)[str(stopped.coaps_port)]["status"] == "ok")
    report = json.dumps(machines(first)[str(second.coaps_port)] | {"status": "ok"})
    sql(first.state, "INSERT INTO machines VALUES (%s, %s, %s)", [MARKUP, 1e9, report])
    status = succeeds("status", "--state", second.state)
    for text in (f"{first.coaps_port}, ok, not quantum", f"{stopped.coaps_port}, stopped"):
        assert text in status
    assert "machine stopped" in succeeds("history", "--state", second.state)
    with chromium() as page:
        page.goto(first.admin_url)
        expect(page.locator("#machines .figure")).to_contain_text("2 running")
        expect(page.locator("#machines tr", has_text=MARKUP)).to_contain_text("silent")
        expect(page.locator("#machines tr", has_text="this one")).to_contain_text(
            str(first.coaps_port)
        )
        assert page.locator("#machines img").count() == 0
