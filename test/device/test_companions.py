"""A local source, the adapters, and the secure channel."""

import dataclasses
import os

import pytest
from link import without_acks_of_finished
from odd_server import CON, CONTENT, coap


def test_a_local_source_makes_the_pool_ready_only_while_healthy(boot):
    board = boot()
    board.begin_local()
    for state, error in [
        ("absent", "local source unreadable"),
        ("stuck", "local source unhealthy"),
        ("doubling", "local source unhealthy"),
    ]:
        board.chip(state)
        assert board.add_source(7).startswith(error)
        assert board.refill(64).startswith(error)
        assert board.refusal().startswith("not ready")
        assert board.statistics().local == 0
    board.chip("good")
    assert board.refill(32) == "ok"
    assert not board.ready().ready  # 32 bytes at 7 bits
    assert board.refill(16) == "ok"
    assert board.ready().ready


@pytest.mark.parametrize("bits", [1, 7, 8])
def test_adding_a_good_source_is_enough(boot, bits):
    board = boot()
    board.begin_local()
    assert board.add_source(0).startswith("bad argument")
    assert board.add_source(bits) == "ok"
    assert board.ready().ready


def test_a_failed_source_is_reported_beside_a_good_server(online, server):
    board = online(server.enroll())
    assert board.add_source(7) == board.refill(32) == "ok"
    board.chip("stuck")
    assert board.refill(32).startswith("local source unhealthy")
    assert board.statistics().direct == 64


def test_wolfcrypt_draws_from_the_pool_or_fails(boot):
    board = boot()
    assert board.wolfcrypt().error != 0
    board.begin_local()
    assert board.wolfcrypt().error != 0
    board.wifi()
    first, second = board.wolfcrypt(), board.wolfcrypt()
    assert first.error == second.error == 0
    assert first.hex != second.hex
    assert board.statistics().drawn >= 32


def test_the_bit_generator_shuffles(boot):
    board = boot()
    board.wifi()
    board.begin_local()
    first, second = (bytes.fromhex(board.shuffle().hex) for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(52))


def get_health(board, mid=1, patience=5000):
    sent = board.channel_send(coap(CON, 1, mid, b"t", options=b"\xb6health"))
    assert (sent.sent, sent.status) == (1, "ok")
    reply = bytes.fromhex(board.channel_receive(patience).hex)
    return reply[1:5] == bytes([CONTENT, 0, mid]) + b"t"


def test_the_channel_carries_coap_beside_refills(online, link, credentials):
    board = online(credentials)
    idle = board.heap().live
    assert board.channel_open(link.carry(credentials)) == "ok"
    assert get_health(board)
    assert board.refill(64) == "ok"
    assert get_health(board, 2)
    assert board.channel_receive(1).port == link.port
    assert not any(b"health" in datagram.data for datagram in link.seen)
    board.channel_stop()
    assert board.heap().live == idle


def test_the_channel_survives_a_lost_ack_and_a_lost_connection(online, link, credentials):
    board = online(credentials)
    link.script, dropped = without_acks_of_finished(1)
    board.channel_open(link.carry(credentials))
    assert get_health(board)
    assert dropped
    link.change_port()
    assert any(get_health(board, mid, 1100) for mid in range(2, 8))


def test_the_channel_reconnects_past_an_unread_packet(online, server):
    board = online(credentials := server.enroll())
    board.channel_open(credentials)
    for mid in range(6):
        assert board.channel_send(coap(CON, 1, mid, options=b"\xb6health")).status == "ok"
        board.pause(700)


def test_the_channel_says_why_it_failed(online, server):
    credentials = server.enroll()
    board = online(credentials)
    assert board.channel_open(b"hello").startswith("malformed credentials")
    assert board.channel_send(b"x").sent == 0
    board.channel_open(dataclasses.replace(credentials, key=os.urandom(32)))
    assert board.channel_send(b"x").status.startswith("wrong key")
    board.channel_open(credentials)
    assert board.channel_send(bytes(1153)).status.startswith("bad argument")
    assert get_health(board)
    board.configure(mtu=1100)
    board.channel_open(credentials)
    assert board.channel_send(bytes(1152)).status.startswith("MTU too small")
