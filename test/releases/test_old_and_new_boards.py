"""1.0.0's firmware against this server, and this library against 1.0.0's server."""

import dataclasses
import uuid

import pytest
from host_cache import ROOT
from release import MODES, OldServer, old_console, old_tree
from support.commands import eventually, succeeds

BOTH_WAYS = ["old board", "old server"]


@pytest.fixture
def old_board(online, monkeypatch):
    def start(line, profile="mutual", library=None, **settings):
        with monkeypatch.context() as patch:
            patch.setattr("board.console", lambda _: old_console(profile, library or old_tree()))
            return online(line, **settings)

    return start


@pytest.fixture(params=BOTH_WAYS)
def pair(request, old_board, online):
    """A server, and a function that starts a board of the other version."""
    if request.param == "old board":
        return request.getfixturevalue("server"), old_board

    def new_board(line, **settings):
        return online(line, "mutual" if line.cert else "checked", **settings)

    return request.getfixturevalue("old_server"), new_board


def direct_served(server):
    return server.metric("entropy_bytes_total", path="direct")


@pytest.mark.parametrize("path", ["mixed", "direct"])
@pytest.mark.parametrize("mode", MODES)
def test_both_sides_agree_on_what_was_direct(pair, line_from, mode, path):
    server, start = pair
    board = start(dataclasses.replace(line_from(server, mode), path=path), retransmit=5000)
    before, total = direct_served(server), 0
    for size, keep in ((32, False), (1, False), (1024, False), (32, True), (32, True)):
        board.configure(keep=keep)
        assert board.refill(size) == "ok"
        total += size * (path == "direct")
        assert board.statistics().direct == total
    assert board.statistics().mixed >= 32
    assert direct_served(server) - before == total


@pytest.mark.parametrize("group", ["ML-KEM-768", "X25519MLKEM768"])
def test_the_larger_groups(pair, line_from, group):
    server, start = pair
    board = start(dataclasses.replace(line_from(server, "key"), group=group))
    assert board.refill(32) == "ok"
    assert (board.statistics().group, board.statistics().direct) == (group, 32)


@pytest.mark.parametrize("path", ["mixed", "direct"])
def test_any_one_datagram_may_be_lost(pair, line_from, make_link, path):
    server, start = pair
    link = make_link(server.coaps_port)
    line = dataclasses.replace(line_from(server, "key"), path=path)
    board = start(link.carry(line), retransmit=60, timeout=60000)
    for number in range(5):
        link.lose(number)
        assert board.refill(32) == "ok", number
    assert board.statistics().direct == 5 * 32 * (path == "direct")


@pytest.mark.parametrize("way", BOTH_WAYS)
def test_a_server_without_hardware_gives_no_direct_bytes(
    way, old_board, online, serve, cleanup, tmp_path
):
    if way == "old board":
        server, start = serve(), old_board
    else:
        server = cleanup.enter_context(OldServer(tmp_path / "state", "--source", "os"))
        start = online
    board = start(server.enroll("--path", "direct"))
    assert board.refill(32) != "ok"
    assert board.statistics().direct == 0
    board.configure(strict=60000)
    assert not board.ready().ready


def test_an_old_board_outlasts_a_rotation_until_it_is_revoked(old_board, server):
    line = server.enroll(name=(name := uuid.uuid4().hex))
    succeeds("rotate", name, "--state", server.state)
    for path in ("mixed", "direct"):
        board = old_board(dataclasses.replace(line, path=path))
        assert board.refill(32) == board.refill(64) == board.refill(32) == "ok"
    server.revoke(name)
    eventually(lambda: "revoked" in board.refill(32))


def test_an_old_board_reads_a_line_with_the_fields_of_today(old_board, line_from, server):
    line = dataclasses.replace(line_from(server, "key"), local="qeaas-0123456789ab.local")
    assert old_board(line).refill(32) == "ok"


def test_an_old_server_is_no_server_for_kem_mode(online, server, old_server):
    line = dataclasses.replace(server.enroll("--mode", "kem"), port=old_server.coaps_port)
    board = online(line, "kem", timeout=1500)
    assert board.refill(32) != "ok"
    assert board.statistics().direct == board.statistics().mixed == 0


def test_a_board_keeps_its_seed_when_its_sketch_is_rebuilt(old_board, line_from, server):
    """The same sketch, with every public call of 1.0.0 and its flags, on this library."""
    before = old_board(line_from(server, "key"))
    assert before.refill(32) == "ok"
    before.end()
    before.kill()
    after = old_board(line_from(server, "certificate"), "default", ROOT, flash=before.flash)
    after.restart()
    assert after.begin_local() == "ok"
    assert after.ready().ready  # with the radio off, so by the stored seed alone
    after.wifi()
    assert after.begin(line_from(server, "key")) == after.refill(32) == "ok"
