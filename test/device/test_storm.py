"""Many boards at once, and handshakes that the server has lost or the network has damaged."""

import dataclasses
import functools
from collections import Counter

import pytest
import storm
from link import DOWN, UP
from serving import enroll
from support.board import rotate

PATIENT = 60_000  # ms, so that a loaded machine fails nothing
program = functools.cache(storm.program)


@pytest.mark.parametrize(
    "wake",
    [
        storm.Wake(32, 0, PATIENT),
        storm.Wake(64, 0, PATIENT, delay_ms=20),
        storm.Wake(64, 0, PATIENT, loss=0.2),
    ],
    ids=["one round trip", "with a request", "a fifth lost"],
)
def test_far_more_boards_than_places_are_all_served(serve, tmp_path, wake):
    fleet = enroll(tmp_path / "state", 100 if wake.loss else 400)
    server = serve("--max-handshakes", 20)
    boards = [dataclasses.replace(board, port=server.coaps_port, path="mixed") for board in fleet]
    outcomes = storm.wake_up(program(), boards, wake)
    assert Counter(outcome.status for outcome in outcomes) == {"ok": len(fleet)}
    assert "key is wrong" not in server.log


@pytest.mark.parametrize("greeted_again", [False, True])
def test_a_lost_cookie_makes_the_board_start_again(online, serve, make_link, greeted_again):
    first, second = serve(), serve()
    credentials = first.enroll(name="lamp")
    rotate(first.state, "lamp")

    def script(datagram):
        if datagram.number == 2:  # the hello with the cookie goes to a server that never gave it
            link.server = ("127.0.0.1", second.coaps_port)
            return link.sent(UP)[:1] if greeted_again else [datagram.data]
        return [datagram.data]

    link = make_link(first.coaps_port, script)
    assert online(link.carry(credentials)).refill(32) == "ok"
    assert "key is wrong" not in second.log


def test_a_lost_ack_of_half_a_flight_is_repeated(online, server, link):
    """The server's own retransmission, which starts with ServerHello, never arrives."""

    def script(datagram):
        repeated = datagram.number > 8 and datagram.direction == DOWN and datagram.data[0] == 22
        return [] if datagram.number in (5, 9) or repeated else [datagram.data]

    link.script = script
    assert online(link.carry(server.enroll("--mode", "certificate"))).refill(32) == "ok"
    assert len({data[27:59] for data in link.sent(UP) if len(data) > 800}) == 1


# In the record's header and the message's, then version, random, suite, extensions and key share
PLACES = [*range(28), 40, *range(59, 84), 400, 840]


@pytest.mark.parametrize("retry", [False, True], ids=["ServerHello", "HelloRetryRequest"])
def test_a_damaged_hello_of_the_servers_before_the_true_one(online, server, link, retry):
    def script(datagram):
        if datagram.direction == DOWN and not damaged:
            damaged.append(data := bytearray(datagram.data))
            data[place % len(data)] ^= 0x10
            return [bytes(data), datagram.data]
        return [datagram.data]

    link.script = script
    credentials = link.carry(server.enroll("--path", "mixed"))
    board = online(credentials, retransmit=20, timeout=PATIENT, mtu=600 if retry else 1452)
    failures = {}
    for place in PLACES:
        damaged = []
        if (status := board.refill(32)) != "ok":
            failures[place] = status
    assert failures == {}
