"""Refills that work: every mode and group against the real server."""

import dataclasses

import pytest
from link import DOWN, UP
from support.commands import eventually

GROUPS = {"ML-KEM-512": 0x0200, "ML-KEM-768": 0x0201, "X25519MLKEM768": 0x11EC}


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("mode", ["key", "certificate"])
def test_every_group_in_both_modes(online, server, mode, group):
    board = online(server.enroll("--mode", mode, "--group", group))
    assert board.refill(32) == "ok"
    assert board.statistics().group == group


def test_the_sketch_may_choose_another_group(online, server):
    board = online(server.enroll(), keep=True)
    for name, number in GROUPS.items():
        board.configure(group=number)
        assert board.refill(32) == "ok"
        assert board.statistics().group == name
    assert board.set("group", 0x001D).startswith("bad argument")  # X25519 alone


def test_an_ml_dsa_65_server(online, serve):
    server = serve("--ca-algorithm", "ml-dsa-65", "--allow-anonymous")
    assert online(server.enroll("--mode", "certificate")).refill(32) == "ok"


@pytest.mark.parametrize("key_type", ["ml-dsa", "ecdsa"])
def test_mutual_certificates_until_revoked(online, serve, key_type):
    server = serve()
    credentials = server.enroll("--mode", "mutual", "--key-type", key_type, name="lamp")
    board = online(credentials, build="mutual")
    assert board.refill(32) == "ok"
    server.revoke("lamp")
    delivered = board.statistics().mixed
    assert board.refill(32).startswith("device certificate refused")
    assert board.statistics().mixed == delivered


def test_each_build_says_what_it_lacks(boot, online, server):
    mutual = server.enroll("--mode", "mutual")
    assert boot().begin(mutual).startswith("not in this build")
    certificate = server.enroll("--mode", "certificate")
    assert boot(build="small").begin(certificate).startswith("not in this build")
    small = online(server.enroll(), build="small")
    assert small.refill(32) == "ok"
    small.configure(group=GROUPS["X25519MLKEM768"])
    assert small.refill(32).startswith("not in this build")


@pytest.mark.parametrize("size", [1, 32, 33, 1024])
def test_direct_and_mixed_bytes_are_counted_apart(online, server, size):
    board = online(server.enroll())
    assert board.refill(size) == "ok"
    assert (board.statistics().direct, board.statistics().mixed) == (size, 32)

    board = online(server.enroll("--path", "mixed"))
    assert board.refill(size) == "ok"
    assert (board.statistics().direct, board.statistics().mixed) == (0, 32 + size * (size > 32))


def test_a_refill_changes_the_output(online, server):
    credentials = server.enroll()
    still, other, refilled = (online(credentials, environment={"weak_trng": 1}) for _ in range(3))
    assert refilled.refill(32) == "ok"
    assert still.random() == other.random() != refilled.random()


def test_the_exporter_value_is_openssls(online, odd_server):
    server = odd_server()
    exported = online(server.credentials()).export(server.credentials()).hex
    assert exported == server.exported(b"EXPERIMENTAL QEntropy refill", 32).hex()


def test_a_cold_mixed_refill_is_one_round_trip(online, server, link):
    board = online(link.carry(server.enroll("--path", "mixed")), retransmit=5000)
    assert board.refill(32) == "ok"
    eventually(lambda: len(link.seen) >= 3)
    assert [datagram.direction for datagram in link.seen] == [UP, DOWN, UP]
    assert sum(len(datagram.data) for datagram in link.seen) <= 2100


def test_a_kept_connection_needs_no_handshake(online, link, credentials):
    board = online(link.carry(credentials), keep=True, retransmit=5000)
    assert board.refill(32) == board.refill(32) == "ok"
    link.lose()
    assert board.refill(32) == "ok"
    assert [datagram.direction for datagram in link.seen] == [UP, DOWN]


def test_closing_returns_all_memory(online, credentials):
    board = online(credentials)
    idle = board.heap().live
    assert board.refill(64) == "ok"
    assert board.heap().live == idle
    board.configure(keep=True)
    assert board.refill(64) == "ok"
    assert board.heap().live > idle
    board.disconnect()
    assert board.heap().live == idle
    board.end()
    assert board.heap().live == 0


def test_a_prepared_key_serves_one_refill_in_any_mode(online, link, credentials):
    board = online(link.carry(credentials), retransmit=5000)
    idle = board.heap().live
    assert board.prepare(32) == "ok"
    assert (link.seen, board.heap().live > idle) == ([], True)
    shares = set()
    for _ in range(2):
        link.lose()
        assert board.refill(32) == "ok"
        shares.add(next(data for data in link.sent(UP) if len(data) > 800)[300:600])
    assert (len(shares), board.heap().live) == (2, idle)


def test_ipv6(online, serve):
    credentials = dataclasses.replace(serve("--bind", "::1").enroll(), host="::1")
    assert online(credentials).refill(64) == "ok"
    assert "needs core 3.x" in online(credentials, build="small").refill(64)


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
@pytest.mark.parametrize("settings", [{}, {"transport": 1}], ids=["own socket", "sketch's UDP"])
def test_names_and_transports(online, server, host, settings):
    board = online(dataclasses.replace(server.enroll(), host=host), **settings)
    assert board.refill(64) == board.refill(64) == "ok"


@pytest.mark.parametrize("wrap", [b" %s\r\n", b'"%s"', b"'%s'\n", b"\xef\xbb\xbf\xe2\x80\x9c%s\t"])
def test_pasted_credentials(online, server, wrap):
    assert online(wrap % server.enroll().encode().encode()).refill(32) == "ok"


def test_statistics(online, server):
    board = online(server.enroll())
    before = board.statistics()
    assert (before.refills, before.age, before.group, before.error) == (0, 2**32 - 1, "none", "ok")
    board.add_entropy(b"abc", 0)
    board.random(10)
    assert board.statistics().local == before.local + 3
    assert board.refill(32) == "ok"
    after = board.statistics()
    assert (after.refills, after.failures, after.drawn) == (1, 0, 10)
    eventually(lambda: after.age < board.statistics().age < 2**32 - 1)
