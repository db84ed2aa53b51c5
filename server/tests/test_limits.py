"""Amplification, floods, full tables and rates."""

import contextlib
import logging
import os
import socket
import threading
import time

import aiocoap
import pytest
from support.commands import PATIENCE, eventually
from support.device import Device, UdpDevice, coap, hello_record, unusual_context
from support.web import RawHttps, http

from qeaas import logs
from qeaas.client import Client
from qeaas.client.contexts import for_device
from qeaas.network import subscriber
from qeaas.service.rates import SLOTS, Rates
from qeaas.settings import BURST_SECONDS
from qeaas.tls.channel import Channel


def elsewhere(number):
    return ("127.0.0.2", number)


def test_an_unvalidated_address_gets_at_most_three_times_its_bytes(make_rig):
    rig = make_rig(allow_anonymous=True, allow_classical=True)
    clients = [rig.enroll(), rig.enroll("--mode", "mutual"), unusual_context(groups="X25519")]
    hellos = [Device(client).output() for client in clients]
    prompt = b"\x2e\x00\x00\x00\x11" + bytes(17), bytes.fromhex("1afefd000000000000000900020000")
    sent = [rig.send(hello, elsewhere(n)) for n, hello in enumerate(hellos)]
    time.sleep(1.1)
    for n, hello in enumerate(hellos):
        received = len(hello[0])
        for datagram in prompt * 10:
            received += len(datagram)
            sent[n] += rig.wait(0.1, elsewhere(n)) + rig.send([datagram], elsewhere(n))
            assert 0 < sum(map(len, sent[n])) <= 3 * received


def test_several_handshakes_at_one_address_share_its_budget(rig):
    credentials = rig.enroll()
    hellos = [Device(credentials).output()[0] for _ in range(3)]
    starts = [hello_record(hello[25:59], len(hello) - 25) for hello in hellos]
    received = [*hellos, b"\x2e\x00\x00\x0b\xb8" + bytes(3000), *starts * 12]
    assert sum(map(len, rig.send(received))) <= 3 * sum(map(len, received))


def test_fragments_that_announce_large_or_many_messages_never_reach_openssl(rig, monkeypatch):
    rig.send(Device(unusual_context()).output())
    fed = []
    monkeypatch.setattr(Channel, "feed", lambda _, record: fed.append(record))
    sound = hello_record(b"x", 2000, sequence=1, offset=9)
    large = hello_record(b"x", 100_000, sequence=1, offset=9)
    later = hello_record(b"x", 2000, sequence=2, offset=9)
    both = sound[:11] + (2 * len(sound[13:])).to_bytes(2) + sound[13:] + large[13:]
    rig.send([large, later, both, sound])
    assert fed == [sound]


def test_a_cookie_is_good_only_at_the_address_that_got_it(rig):
    device = Device(rig.enroll("--mode", "mutual"))
    first = device.output()
    second = device.take(rig.send(first))
    rig.send(first, elsewhere(1))
    assert sum(map(len, rig.send(second, elsewhere(1)))) < 100
    assert len(rig.send(second)) > 1


def test_a_flood_of_hellos_pushes_out_only_its_own_kind(make_rig):
    rig = make_rig(max_handshakes=8)
    credentials = rig.enroll()
    connected = rig.connect(credentials, ("::1", 1))
    mutual, keyed = Device(rig.enroll("--mode", "mutual")), Device(credentials)
    flights = rig.flight(mutual, ("::1", 2))[1], rig.send(keyed.output(), ("::1", 3))
    for hello in (Device(unusual_context()).output(), Device(credentials).output()):
        for n in range(50):
            rig.send(hello, elsewhere(n + len(hello[0]) * 100))
            assert len(rig.table.half_open()) <= 8
    assert rig.serves(connected, ("::1", 1))
    assert rig.serves(rig.finish(mutual, mutual.take(flights[0]), ("::1", 2)), ("::1", 2))
    assert rig.serves(rig.finish(keyed, keyed.take(flights[1]), ("::1", 3)), ("::1", 3))


def test_one_address_holds_only_a_few_handshakes(rig):
    for _ in range(20):
        rig.send(Device(unusual_context()).output())
    assert len(rig.table.half_open()) <= 4


def test_a_server_that_keeps_up_sheds_nothing(server):
    """One identity, with the next hello sent the moment that the last is answered."""
    context = for_device(server.enroll())
    devices = [UdpDevice(context, server.coaps_port) for _ in range(100)]
    hellos = [device.output() for device in devices]
    for device, hello in zip(devices[:8], hellos, strict=False):
        device.send(hello)
    for position, device in enumerate(devices):
        with device.socket:
            assert device.socket.recv(2048)
        if position + 8 < len(devices):
            devices[position + 8].send(hellos[position + 8])


def test_a_full_table_closes_anonymous_then_quiet_connections(make_rig):
    rig = make_rig(max_connections=3, allow_anonymous=True)
    credentials = rig.enroll()
    clients = [credentials, credentials, unusual_context(), credentials, credentials]
    devices = []
    for n, client in enumerate(clients):
        devices.append(rig.connect(client, elsewhere(n)))
        assert rig.serves(devices[0], elsewhere(0))
    for n, device in enumerate(devices):
        device.take(rig.send([], elsewhere(n)))
    assert [device.channel.closed for device in devices] == [False, True, True, False, False]


def test_a_real_flood_stops_nobody_and_fills_neither_the_table_nor_the_log(serve):
    server = serve("--max-handshakes", 64)
    credentials = server.enroll()
    hello, done = Device(unusual_context()).output()[0], threading.Event()

    def flood():
        for _ in range(2000):
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
                for _ in range(5):
                    fresh = hello[:27] + os.urandom(32) + hello[59:]
                    for datagram in (fresh, os.urandom(200), b"", bytes(5000)):
                        udp.sendto(datagram, ("127.0.0.1", server.coaps_port))
            if done.wait(0.002):
                return

    with Client(credentials=credentials, timeout=PATIENCE) as kept:
        kept.fetch()
        (thread := threading.Thread(target=flood)).start()
        try:
            eventually(lambda: server.metric("handshakes_total", result="overload") > 200)
            for _ in range(5):
                with Client(credentials=credentials, timeout=PATIENCE) as fresh:
                    assert fresh.fetch() != kept.fetch()
            assert server.metric("connections", kind="coaps_half_open") <= 64
        finally:
            done.set()
            thread.join()
    assert server.metric("handshakes_total", protocol="coaps", result="ok") == 6
    assert len(server.log.splitlines()) < 60


def test_the_log_says_how_much_it_left_out(caplog, monkeypatch):
    log = logs.ThrottledLog(logging.getLogger("test"))
    for _ in range(100):
        log.warning("flood", "again")
    log.warning("rare", "once")
    monkeypatch.setattr(logs, "_WINDOW", 0)
    log.warning("flood", "later")
    assert caplog.messages == [
        *["again"] * 10,
        "once",
        "90 more lines were left out (flood)",
        "later",
    ]


def test_a_rate_allows_a_burst_then_says_how_long_to_wait():
    rates = Rates([0.0] * SLOTS, b"salt")
    greedy, other = rates.slot("greedy"), rates.slot("other")
    assert not any(rates.charge(greedy, 4, now=100) for _ in range(BURST_SECONDS // 4))
    wait = rates.charge(greedy, 4, now=100)
    assert wait == 1
    assert rates.charge(other, 4, now=100) == 0
    assert rates.charge(greedy, 4, now=100 + wait) == 0
    granted = sum(not rates.charge(greedy, 1, now=200 + n / 10) for n in range(10_000))
    assert granted == 1000 + BURST_SECONDS


def test_an_anonymous_client_is_an_ipv4_address_or_an_ipv6_network():
    assert subscriber("::ffff:192.0.2.1") == subscriber("192.0.2.1") != subscriber("192.0.2.2")
    assert subscriber("2001:db8::1") == subscriber("2001:db8::2") != subscriber("2001:db8:0:1::1")
    assert subscriber("fe80::1%eth0") == subscriber("fe80::2")


def test_each_device_token_and_anonymous_address_has_its_own_rate(serve):
    server = serve("--rate", 1, "--anonymous-rate", 2, "--allow-anonymous")
    anonymous = server.enroll("--mode", "certificate")
    for credentials, rate in ((server.enroll(), 1), (server.enroll(), 1), (anonymous, 2)):
        with UdpDevice(credentials) as first, UdpDevice(credentials) as second:
            assert first.get("/entropy/mixed?n=1024").code == aiocoap.CONTENT
            refusal = second.get("/random_number/1")
            assert refusal.code == aiocoap.TOO_MANY_REQUESTS
            assert 1024 / rate - 2 * PATIENCE < refusal.opt.max_age <= 1024 / rate
            assert second.get("/health").code == aiocoap.CONTENT
    assert http(server)[0] == 429
    bearer = f"Authorization: Bearer {server.token}"
    assert http(server, "GET /entropy/mixed?n=1024", bearer)[0] == 200
    status, headers, _ = http(server, "GET /entropy/mixed", bearer)
    assert (status, int(headers["Retry-After"]) > 800) == (429, True)


def test_the_duplicate_cache_is_bounded(server):
    with UdpDevice(server.enroll()) as device:
        requests = [coap() for _ in range(9)]
        replies = [device.exchange(request).payload for request in requests]
        assert [device.exchange(request).payload for request in requests[1:]] == replies[1:]
        assert device.exchange(requests[0]).payload not in replies


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        (["Content-Length: 1000000"], b"", 413),
        (["Transfer-Encoding: chunked"], b"3000\r\n" + bytes(0x3000), 413),
        (["X-Padding: " + "x" * 9000], b"", 431),
        (["X-Padding: " + "x" * 90_000], b"", 431),
    ],
    ids=["announced", "chunked", "head", "endless head"],
)
def test_large_http_requests_are_refused(open_server, headers, body, status):
    assert http(open_server, "POST /v1/entropy", *headers, body=body)[0] == status


def test_slow_http_clients_are_cut_off(serve):
    server = serve("--https-timeout", 1.5, "--allow-anonymous")
    silent = socket.create_connection(("127.0.0.1", server.https_port), PATIENCE)
    with silent, RawHttps(server) as idle, RawHttps(server) as slow:
        slow.send(b"GET /entropy/mixed HTTP/1.1\r\nHost")
        idle.send(b"GET /health HTTP/1.1\r\nHost: x\r\n\r\n")
        assert slow.read_to_end().startswith(b"HTTP/1.1 408")
        assert idle.read_to_end().count(b"HTTP/1.1") == 1
        assert silent.recv(1) == b""


def test_idle_sockets_lock_nobody_out_of_https(serve):
    server = serve("--max-https-connections", 4, "--https-timeout", 600)
    with server.https(timeout=PATIENCE) as kept, contextlib.ExitStack() as stack:
        kept.fetch()
        address = ("127.0.0.1", server.https_port)
        idle = [stack.enter_context(socket.create_connection(address, PATIENCE)) for _ in range(20)]
        assert idle[0].recv(1) == b""
        assert server.metric("connections", kind="https") <= 4
        kept.fetch()
        assert server.metric("handshakes_total", protocol="https", result="ok") == 3
