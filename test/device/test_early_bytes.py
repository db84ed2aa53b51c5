"""A direct refill in one round trip, and the ways back to a request."""

import dataclasses

import pytest
from link import DOWN, UP
from support.board import rotate
from support.commands import eventually

from qeaas.tls import records

HEAD = bytes.fromhex("50450000ff")  # how the bytes would begin if they were not encrypted


def ways(link):
    return [datagram.direction for datagram in link.seen]


def assert_nothing_in_plaintext(link):
    for data in link.sent(DOWN):
        assert b"".join(records.split(data)) == data  # no record of application data in epoch 0
        assert HEAD not in data


@pytest.mark.parametrize("size", [1, 32, 64])
def test_a_cold_direct_refill_is_one_round_trip(online, server, link, size):
    board = online(link.carry(server.enroll()), retransmit=5000)
    assert board.refill(size) == "ok"
    eventually(lambda: len(link.seen) >= 3)
    assert ways(link) == [UP, DOWN, UP]
    assert sum(len(datagram.data) for datagram in link.seen) <= 2200
    assert board.statistics().direct == size
    assert_nothing_in_plaintext(link)


def test_a_larger_one_takes_a_request(online, server, link):
    board = online(link.carry(server.enroll()), retransmit=5000)
    assert board.refill(65) == "ok"
    assert ways(link)[:4] == [UP, DOWN, UP, DOWN]


@pytest.mark.parametrize("fate", ["lost", "damaged", "late"])
def test_without_the_record_the_refill_asks_and_counts_once(online, server, link, fate):
    def script(datagram):
        if datagram.number != 1:
            return [datagram.data]
        *flight, early = records.split(datagram.data)
        damaged = early[:-1] + bytes([early[-1] ^ 1])
        flight = b"".join(flight)
        return {"lost": [flight], "damaged": [flight + damaged], "late": [flight, early]}[fate]

    link.script = script
    board = online(link.carry(server.enroll()), retransmit=5000)
    assert board.refill(32) == "ok"
    assert ways(link)[:4] == [UP, DOWN, UP, DOWN]
    assert board.statistics().direct == 32


@pytest.mark.parametrize(
    ("path", "early", "requests"),
    [
        ("direct", HEAD + bytes(32), 0),
        ("direct", HEAD + bytes(31), 1),
        ("direct", HEAD + bytes(33), 1),
        ("direct", HEAD + bytes(200), 1),
        ("direct", bytes.fromhex("50a30000ff") + bytes(32), 1),  # 5.03, with a text
        ("mixed", HEAD + bytes(32), 0),
    ],
    ids=["sound", "short", "long", "far too long", "an error", "not asked for"],
)
def test_only_what_was_asked_for_counts_as_direct(online, odd_server, path, early, requests):
    server = odd_server(early=early)
    board = online(server.credentials(path), retransmit=5000)
    assert board.refill(32) == "ok"
    assert len(server.received) == requests
    assert board.statistics().direct == (32 if path == "direct" else 0)


def test_a_server_with_no_qrng_passes_nothing_off_as_direct(online, serve):
    board = online(dataclasses.replace(serve().enroll(), path="direct"))
    assert board.refill(32).startswith("no direct entropy")
    assert board.statistics().direct == 0


@pytest.mark.parametrize("shape", ["cookie", "missing key share", "resent"])
def test_no_shape_of_handshake_shows_them(online, server, link, shape):
    credentials = server.enroll(name=(name := f"early-{shape.split()[0]}"))
    if shape == "cookie":
        rotate(server.state, name)
    if shape == "resent":
        link.lose(1, 3)
    board = online(link.carry(credentials), mtu=600 if shape == "missing key share" else 1452)
    assert board.refill(32) == "ok"
    assert board.statistics().direct == 32
    assert_nothing_in_plaintext(link)


def test_a_kept_connection_goes_on_after_them_though_finished_was_lost(online, server, link):
    link.lose(2)
    board = online(link.carry(server.enroll()), keep=True)
    assert [board.refill(32) for _ in range(3)] == ["ok"] * 3
    assert board.statistics().direct == 96
    assert len({data[27:59] for data in link.sent(UP) if len(data) > 800}) == 1


def test_the_exporter_counts_once_after_a_request_that_failed(online, server, link):
    board = online(link.carry(server.enroll()), keep=True, timeout=500)
    link.script = lambda datagram: [datagram.data] * (datagram.number < 2)
    assert board.refill(100) != "ok"
    link.lose()
    board.configure(timeout=60_000)
    assert board.refill(32) == board.refill(32) == "ok"
    assert board.statistics().mixed == 32
