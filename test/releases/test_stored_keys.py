"""What a board stored while joining, and afterwards, still gets it in."""

import contextlib
import dataclasses
import hashlib
import json
import shutil
import sqlite3

from host_cache import ROOT

from qeaas.credentials import Credentials

FIXTURES = ROOT / "test/fixtures"
FLEET = ROOT / "server/tests/fixtures/format-2-fleet"
MAC = {"mac": "02:00:00:00:00:01"}


def flash_and_secret(name, tmp_path):
    flash = shutil.copytree(FIXTURES / name / "flash", tmp_path / "flash")
    (record,) = flash.glob("qentropy_keys/*")
    return flash, record.read_bytes()[5:37]


def test_a_join_that_was_cut_short_goes_on_with_its_secret(online, serve, tmp_path):
    server = serve(state=shutil.copytree(FLEET / "state", tmp_path / "state"))
    line = Credentials.decode(json.loads((FLEET / "clients.json").read_text())["invitation"])
    flash, secret = flash_and_secret("join-secret-1", tmp_path)
    board = online(dataclasses.replace(line, port=server.coaps_port), "kem", flash, MAC)
    assert board.refill(32) == "ok"
    with contextlib.closing(sqlite3.connect(server.state / "devices.db")) as registry:
        members = registry.execute("SELECT id, name FROM members").fetchall()
    assert (hashlib.sha256(b"qeaas join" + secret).hexdigest()[:32], board.name().name) in members


def test_a_stored_key_finishes_a_handshake(online, odd_server, make_link, tmp_path):
    flash, key = flash_and_secret("stored-key-1", tmp_path)
    server = odd_server()
    server._key = key
    link = make_link(server.port)
    line = Credentials.decode((FIXTURES / "stored-key-1/invitation.txt").read_text())
    assert online(link.carry(line), "kem", flash, MAC).refill(64) == "ok"
    assert b"KBFwF1tZ" in link.seen[0].data
