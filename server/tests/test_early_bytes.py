"""Direct bytes with the server's first flight. Real boards ask for them in test/device."""

import asyncio
import dataclasses
import os
import time

import pytest
from support.board import rotate
from support.device import Device, hello_record, kem_context, unusual_context
from support.rig import HERE

from qeaas.dtls import replays
from qeaas.dtls import server as dtls
from qeaas.tls import binding, early, records
from qeaas.tls import hello as hellos
from qeaas.tls.channel import Channel

HEAD = bytes.fromhex("50450000ff")


@pytest.fixture
def wire(monkeypatch):
    """Every hello asks for 32 bytes, which OpenSSL's client cannot. It gives all that is sent."""

    def inspect(record):
        return (hello := hellos.inspect(record)) and hello._replace(early=32, brief=True)

    monkeypatch.setattr(dtls, "inspect", inspect)
    return []


def send(rig, wire, datagrams, address=HERE):
    async def settle():
        sent = rig.send(datagrams, address)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return sent + rig.send([], address)

    wire += (sent := asyncio.run(settle()))
    return sent


def connect(rig, wire, client, mtu=1400, repeats=1):
    device = Device(client, mtu)
    datagrams = device.output()
    while datagrams:
        answers = [send(rig, wire, datagrams) for _ in range(repeats)]
        datagrams = device.take(answers[0])
    assert device.channel.established
    return device


def total(rig, *series):
    return rig.gate.usage.metrics.total(*series)


def test_they_come_in_the_first_datagram_and_count_once_the_device_has_finished(rig, wire):
    device = Device(rig.enroll())
    (flight,) = send(rig, wire, device.output())
    finished = device.take([flight])
    assert total(rig, "entropy_bytes_total", "direct") == 0
    device.take(rig.send(finished))  # OpenSSL reads them only once its Finished is acknowledged
    assert device.messages == [HEAD + rig.qrng.given[0]]
    device.channel.close()
    rig.send(device.output())
    assert [total(rig, "entropy_bytes_total", path) for path in ("direct", "mixed")] == [32, 0]
    assert total(rig, "refills_total", "handshake") == 1


def rotating(rig):
    credentials = rig.enroll(name="lamp")
    rotate(rig.folder, "lamp")
    return credentials


SHAPES = {
    # the client, and whether it gets early bytes
    "plain": (lambda rig: rig.enroll(), True),
    "cookie": (rotating, False),
    "no usable key share": (
        lambda rig: unusual_context(rig.enroll(), groups="X25519:MLKEM512"),
        False,
    ),
    "certificate": (lambda rig: rig.enroll("--mode", "mutual"), False),
    "kem": (lambda rig: kem_context(rig.enroll("--mode", "kem").kem), False),
}


@pytest.mark.parametrize("repeats", [1, 3], ids=["once", "resent"])
@pytest.mark.parametrize("mtu", [1400, 256], ids=["whole", "fragments"])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_shape_of_handshake_puts_them_on_the_wire(make_rig, wire, shape, mtu, repeats):
    rig = make_rig(mtu=mtu, allow_anonymous=True)
    make_client, granted = SHAPES[shape]
    device = connect(rig, wire, make_client(rig), mtu, repeats)
    assert len(rig.qrng.given) == granted
    assert device.messages == [HEAD + data for data in rig.qrng.given]
    assert not any(secret in b"".join(wire) for secret in (HEAD, *rig.qrng.given))
    assert all(b"".join(records.split(sent)) == sent and len(sent) <= mtu for sent in wire)
    assert rig.serves(device)


@pytest.mark.parametrize("prompted", [False, True])
def test_the_servers_own_retransmission_has_them_too(rig, wire, prompted):
    first = send(rig, wire, hello := Device(rig.enroll()).output())
    time.sleep(1.1)
    assert (rig.send(hello) if prompted else rig.wait(1.1)) == first
    assert rig.qrng.given[0] not in first[0]


@pytest.mark.parametrize("mtu", range(256, 1100, 23))
def test_they_share_a_datagram_with_finished_at_any_mtu(make_rig, wire, mtu):
    rig = make_rig(mtu=mtu)
    send(rig, wire, Device(rig.enroll()).output())
    assert len(records.split(wire[-1])) >= 2 and len(wire[-1]) <= mtu


@pytest.mark.parametrize("believed", [False, True], ids=["seen", "taken for a flight"])
def test_the_guard_holds_after_a_retry_where_openssl_would_write_plaintext(rig, believed):
    secret, credentials = os.urandom(32), rig.enroll()
    context = unusual_context(credentials, groups="X25519:MLKEM512")
    binding.serve_keys(rig.contexts.keyed, lambda *_: credentials.key)
    flight = rig.send(Device(credentials).output())[0]

    def retried():
        channel = Channel(rig.contexts.keyed, server=True, mtu=1400)
        channel.feed_hello(Device(context).output()[0])
        return channel, channel.output()

    unguarded, _ = retried()
    assert binding.write_early(unguarded.connection, secret) and secret in unguarded.output()
    channel, retry = retried()
    assert early.seal(channel, flight if believed else retry, secret) == b""
    assert channel.output() == b""


def test_a_replayed_hello_draws_nothing_and_costs_the_device_nothing(make_rig, wire):
    rig = make_rig(rate=32)
    credentials = rig.enroll()
    hello = Device(credentials).output()
    for port in range(100):
        send(rig, wire, hello, ("127.0.0.2", port))
    assert len(rig.qrng.given) == 1
    assert connect(rig, wire, credentials).messages == [HEAD + rig.qrng.given[1]]


def test_replays_that_pass_for_new_draw_twice_and_the_device_falls_back(rig, wire, monkeypatch):
    monkeypatch.setattr(replays.Replays, "add", lambda *_: None)
    credentials = rig.enroll()
    hello = Device(credentials).output()
    for port in range(20):
        send(rig, wire, hello, ("127.0.0.2", port))
    assert len(rig.qrng.given) == 2
    assert connect(rig, wire, credentials).messages == []
    assert connect(rig, wire, credentials).messages == [HEAD + rig.qrng.given[2]]


def test_a_hello_that_only_names_the_device_draws_nothing(rig, wire):
    send(rig, wire, Device(dataclasses.replace(rig.enroll(), key=bytes(32))).output())
    assert rig.qrng.given == []


def test_they_are_charged_to_the_rate_and_stop_at_it(make_rig, wire):
    rig = make_rig(rate=1)
    credentials = rig.enroll()
    assert [len(connect(rig, wire, credentials).messages) for _ in range(2)] == [1, 0]


def test_a_drained_source_gives_none_and_no_other_bytes_stand_in(rig, wire):
    rig.qrng.drained = True
    device = connect(rig, wire, rig.enroll())
    assert device.messages == []
    assert total(rig, "entropy_bytes_total", "direct") == 0


def test_a_stalled_source_does_not_hold_the_flight(rig, wire):
    rig.qrng.direct = lambda _: asyncio.Event().wait()
    assert connect(rig, wire, rig.enroll()).messages == []


def test_a_device_that_is_revoked_meanwhile_gets_none(rig, wire):
    device, direct = Device(rig.enroll(name="lamp")), rig.qrng.direct

    async def revoking(count):
        rig.state.registry.revoke(["lamp"])
        rig.server.close_revoked()
        return await direct(count)

    rig.qrng.direct = revoking
    (flight,) = send(rig, wire, device.output())
    assert len(rig.qrng.given) == 1
    assert len(records.split(flight)) == 3  # ServerHello, EncryptedExtensions and Finished


@pytest.mark.parametrize(
    ("suites", "wish"),
    [
        ("1303", (0, False)),
        ("1303ff00", (0, True)),
        ("1303ff20", (32, True)),
        ("1303ff40", (64, True)),
        ("1303ff41", (0, False)),
        ("ff201303", (0, False)),
        ("", (0, False)),
    ],
)
def test_the_last_cipher_suite_says_what_a_hello_wishes(suites, wish):
    listed = bytes.fromhex(suites)
    body = bytes(34 + 2) + len(listed).to_bytes(2) + listed + bytes.fromhex("01000000")
    hello = hellos.inspect(hello_record(body, len(body)))
    assert (hello.early, hello.brief) == wish
