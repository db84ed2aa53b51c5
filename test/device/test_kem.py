"""`--mode kem`: the server proves itself by its ML-KEM key."""

import dataclasses
from collections import Counter

import pytest
from link import DOWN, UP
from support.commands import eventually
from test_companions import get_health


@pytest.fixture
def line(server):
    return server.enroll("--mode", "kem", "--path", "mixed")


@pytest.mark.parametrize("group", ["ML-KEM-512", "ML-KEM-768"])
def test_each_group_and_both_paths(online, server, group):
    board = online(server.enroll("--mode", "kem", "--group", group), build="kem")
    assert board.refill(100) == "ok"
    assert (board.statistics().direct, board.statistics().group) == (100, group)


def test_the_first_hello_keeps_its_key_share_and_takes_one_round_trip(online, link, line):
    """This rests on the order in which wolfSSL calls the PSK callback."""
    board = online(link.carry(line), build="kem", retransmit=5000)
    assert board.refill(32) == "ok"
    eventually(lambda: len(link.seen) >= 4)
    assert [datagram.direction for datagram in link.seen] == [UP, UP, DOWN, UP]
    assert bytes.fromhex("0200 0320") in b"".join(link.sent(UP))  # ML-KEM-512, 800 bytes
    assert max(map(len, link.sent(UP))) <= 1452
    assert sum(len(datagram.data) for datagram in link.seen) <= 3200


def test_a_wrong_server_key_is_refused_by_name(online, serve, line):
    other = serve("--allow-anonymous")
    board = online(dataclasses.replace(line, port=other.coaps_port), build="kem")
    assert board.refill(32).startswith("wrong server key")
    assert board.statistics().mixed == 0


def test_it_is_anonymous_and_so_refused_by_default(online, serve):
    board = online(serve().enroll("--mode", "kem"), build="kem")
    assert board.refill(32).startswith("anonymous devices refused")
    assert board.statistics().mixed == 0


def test_other_builds_say_that_they_lack_it(boot, line):
    assert boot().begin(line).startswith("not in this build")


def test_the_channel_uses_it(online, line):
    board = online(line, build="kem")
    assert board.channel_open(line) == "ok"
    assert get_health(board)


@pytest.mark.parametrize("mtu", [1452, 548])
def test_any_one_datagram_lost(online, serve, make_link, mtu):
    server = serve("--allow-anonymous", "--mtu", str(mtu))
    link = make_link(server.coaps_port)
    line = link.carry(server.enroll("--mode", "kem", "--path", "mixed"))
    board = online(line, build="kem", retransmit=60, mtu=mtu)
    for lost in range(10):
        link.lose(lost)
        assert board.refill(64) == "ok", lost


def test_any_one_allocation_fails(online, line):
    board = online(line, build="kem")
    causes = Counter(board.starved_refills())
    # wolfSSL overlooks one allocation for each of the matrix's rows; see roomToEncapsulate().
    assert causes.pop("wrong server key", 0) <= 3
    assert set(causes) == {"ok", "out of memory"}
    board.end()
    assert board.heap().live == 0


def test_a_heap_of_any_size_sends_no_half_made_ciphertext(online, line):
    board = online(line, build="kem", timeout=300)
    causes = set()
    for room in range(8000, 40000, 200):
        board.limit_heap(room)
        causes.add(board.refill(32).partition(":")[0])
    assert {"ok", "out of memory"} <= causes
    assert "wrong server key" not in causes
