"""Bad networks, restarts and failing allocations, through a scripted link."""

import itertools
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from link import DOWN, UP, without_acks_of_finished
from support.commands import eventually

from qeaas.tls import records


def test_any_one_or_two_datagrams_lost(online, server, make_link, credentials):
    def station():
        link = make_link(server.coaps_port)
        return link, online(link.carry(credentials), retransmit=60)

    stations = [station() for _ in range(4)]
    link, board = stations[0]
    board.configure(retransmit=5000)
    assert board.refill(32) == "ok"
    board.configure(retransmit=60)
    count = len(link.seen) + 2  # so that retransmissions are lost too
    losses = [lost for size in (1, 2) for lost in itertools.combinations(range(count), size)]

    def run(index):
        link, board = stations[index]
        failures = []
        for lost in losses[index :: len(stations)]:
            link.lose(*lost)
            before = board.statistics().mixed
            if (status := board.refill(32)) != "ok" or board.statistics().mixed == before:
                failures.append((lost, status))
        return failures

    with ThreadPoolExecutor(len(stations)) as pool:
        assert list(itertools.chain(*pool.map(run, range(len(stations))))) == []


@pytest.mark.parametrize("limit", [1, 1000], ids=["first", "every one"])
def test_the_ack_of_finished_is_lost(online, link, credentials, limit):
    link.script, dropped = without_acks_of_finished(limit)
    board = online(link.carry(credentials), keep=True, retransmit=5000)
    assert [board.refill(64) for _ in range(3)] == ["ok"] * 3
    assert dropped
    assert len([data for data in link.sent(UP) if len(data) > 800]) <= 2  # one connection did it


def path_mtu(mtu):
    return lambda datagram: [datagram.data] if len(datagram.data) + 28 <= mtu else []


def test_an_enrolled_device_passes_a_path_mtu_of_1280(online, server, link):
    link.script = path_mtu(1280)
    assert online(link.carry(server.enroll())).refill(1024) == "ok"


@pytest.mark.parametrize(
    ("mode", "mtu"), [("certificate", 1280), ("key", 576), ("certificate", 576)]
)
def test_a_small_path_mtu_is_named_with_its_setting(online, server, link, mode, mtu):
    link.script = path_mtu(mtu)
    status = online(link.carry(server.enroll("--mode", mode)), timeout=1500).refill(32)
    assert "MTU" in status
    assert "setMtu" in status


def test_the_mtu_settings_cure_a_path_of_1280(online, serve, make_link):
    server = serve("--mtu", "1200")
    link = make_link(server.coaps_port, path_mtu(1280))
    board = online(link.carry(server.enroll("--mode", "mutual")), build="mutual", mtu=1200)
    assert board.refill(1024) == "ok"
    assert max(len(datagram.data) for datagram in link.seen) <= 1200


@pytest.mark.parametrize("mode", ["key", "certificate"])
def test_the_mtu_settings_cure_a_path_of_576(online, serve, make_link, mode):
    server = serve("--mtu", "548", "--allow-anonymous")
    link = make_link(server.coaps_port, path_mtu(576))
    board = online(link.carry(server.enroll("--mode", mode)), mtu=548, timeout=30000)
    assert board.policy(0, 0, 256) == "ok"
    # A slow reader, so that the certificate's 15 datagrams overflow the queue each time.
    assert board.loop(1000, 40).results == "ok|"
    assert max(len(datagram.data) for datagram in link.seen) <= 548
    assert board.refill(1024).startswith("short reply")


def test_a_slow_reader_loses_none_of_the_certificate_flight(online, server, link):
    board = online(link.carry(server.enroll("--mode", "certificate")), retransmit=5000)
    while not (results := board.loop(1, 0).results):
        # The whole flight arrives before the next call. The server's own timer takes a second.
        eventually(lambda: link.seen and link.seen[-1].direction == DOWN)
        board.pause(150)
    assert results == "ok|"
    turns = [
        (way, len(list(run))) for way, run in itertools.groupby(d.direction for d in link.seen)
    ]
    assert turns[:4] == [(UP, 1), (DOWN, 1), (UP, 1), (DOWN, 6)]
    assert turns[4] == (UP, 1)


STRAYS = {
    "oversized": lambda real: real[:13] + os.urandom(4000),
    "empty": lambda real: b"",
    "bad ciphertext": lambda real: b"\x2e\x00\x07\x00\x30" + os.urandom(48),
    "cut": lambda real: real[:20],
    "duplicate": lambda real: real,
}


@pytest.mark.parametrize("stray", [*STRAYS, "foreign"])
def test_stray_datagrams_are_ignored(online, link, credentials, stray):
    def script(datagram):
        if datagram.direction == DOWN and stray == "foreign":
            link.to_device(bytes.fromhex("15fefd 0000 000000000009 0002 0228"), foreign=True)
        elif datagram.direction == DOWN:
            link.to_device(STRAYS[stray](datagram.data))
        ports.add(link.device)
        return [datagram.data]

    ports = set()
    link.script = script
    assert online(link.carry(credentials)).refill(64) == "ok"
    assert len(ports) == 1  # it did not have to start again


@pytest.mark.parametrize("size", [1, 4, 20, 22, 200])
def test_noise_in_the_shape_of_any_record_is_ignored(online, link, credentials, size):
    """Each first byte of a unified header, with lengths that fit and that do not."""

    def script(datagram):
        ports.add(link.device)
        if datagram.direction == DOWN and not records.is_encrypted(datagram.data):
            link.to_device(stray)
            return [datagram.data, stray]
        return [datagram.data]

    board = online(link.carry(credentials))
    link.script = script
    previous = None
    noise = random.Random(size)
    for first in range(0x20, 0x40):
        head = bytes([first]) + noise.randbytes(2 if first & 8 else 1)
        length = max(0, size - len(head) - 2) if first & 1 else 0x7FFF
        stray = (head + length.to_bytes(2, "big") + noise.randbytes(size))[:size]
        ports = set()
        assert board.refill(64) == "ok", hex(first)
        assert len(ports - {previous}) <= 1, hex(first)  # it did not have to start again
        previous = link.device


def test_reordering(online, link, credentials):
    held = {UP: [], DOWN: []}

    def script(datagram):
        waiting = held[datagram.direction]
        waiting.insert(0, datagram.data)
        return [waiting.pop(0), waiting.pop(0)] if len(waiting) == 2 else []

    link.script = script
    assert online(link.carry(credentials), retransmit=60).refill(64) == "ok"


@pytest.mark.parametrize("keep", [False, True])
def test_a_nat_changes_the_port(online, link, credentials, keep):
    board = online(link.carry(credentials), keep=keep)
    assert board.refill(64) == "ok"
    link.change_port()
    assert board.refill(64) == "ok"


@pytest.mark.parametrize("signal", [15, 9], ids=["stopped", "killed"])
def test_the_server_restarts(online, serve, make_link, signal):
    server = serve()
    link = make_link(server.coaps_port)
    board = online(link.carry(server.enroll()), keep=True)
    assert board.refill(64) == "ok"
    server.stop(signal)
    link.server = ("127.0.0.1", serve().coaps_port)
    assert board.refill(64) == "ok"


def test_the_server_ends_an_idle_connection(online, serve):
    server = serve("--idle-timeout", "1")
    board = online(server.enroll(), keep=True)
    assert board.refill(64) == "ok"
    board.pause(1600)
    assert board.refill(64) == "ok"


def test_a_reboot_from_the_same_address_and_port(online, server, make_link, credentials):
    link = make_link(server.coaps_port, one_port=True)
    for _ in range(3):
        board = online(link.carry(credentials), keep=True)
        assert board.refill(64) == "ok"
        board.kill()


def test_any_one_allocation_fails(online, link, credentials):
    board = online(link.carry(credentials))
    causes = set()
    for number, cause in enumerate(board.starved_refills()):
        causes.add(cause)
        if number % 10 == 0:
            assert board.refill(32) == "ok", number
    # wolfSSL reports a failed allocation while it looks for the CA as a missing CA.
    assert {"out of memory"} <= causes <= {"ok", "out of memory", "wrong CA"}
    assert board.refill(32) == "ok"


def test_any_one_allocation_of_begin_fails(online, credentials):
    board = online(credentials)
    board.end()
    before = board.heap().made
    assert board.begin(credentials) == "ok"
    for number in range(board.heap().made - before):
        board.end()
        assert board.heap().live == 0, number
        board.fail_allocation(number)
        assert board.begin(credentials).startswith(("ok", "out of memory", "malformed")), number
        board.fail_allocation(-1)
    assert board.begin(credentials) == board.refill(32) == "ok"


def test_more_than_65536_requests(online, server):
    board = online(
        server.enroll("--path", "mixed"), build="mutual", keep=True, environment={"hurry": 1}
    )
    for _ in range(6):
        result = board.refill_many(11000, 8)
        assert (result.failed, result.repeats) == (0, 0), result.errors


def test_millis_wraps(online, server, link):
    board = online(link.carry(server.enroll()), environment={"millis": 2**32 - 1500})
    assert board.policy(1000, 0, 32) == "ok"
    link.script = lambda datagram: [datagram.data] * (datagram.number % 3 > 0)
    assert board.millis().millis > 2**31
    for _ in range(3):
        assert board.loop(20000, 1).results == "ok|"
    assert board.millis().millis < 2**31
    assert board.statistics().age < 2**31
