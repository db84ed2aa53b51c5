"""Refills that a device takes from the handshake alone, with no request."""

import pytest
from support.commands import eventually
from support.device import Device, UdpDevice

from qeaas.settings import BURST_SECONDS
from qeaas.tls.causes import TlsError


def counted(rig):
    return rig.gate.usage.metrics.total("entropy_bytes_total", "mixed")


def refill(rig, credentials):
    device = rig.connect(credentials)
    device.channel.close()
    rig.send(device.output())


def test_a_connection_that_closes_without_a_request_is_a_refill(serve):
    server = serve()
    with UdpDevice(server.enroll()) as device:
        device.channel.close()
        device.send(device.output())
    eventually(lambda: server.metric("refills_total", kind="handshake") == 1)
    assert server.metric("entropy_bytes_total", path="mixed") == 32


def test_one_that_stays_open_is_counted_soon_and_once(rig):
    device = rig.connect(rig.enroll())
    rig.wait(1)
    assert counted(rig) == 0
    rig.wait(3)
    assert counted(rig) == 32
    assert rig.serves(device)
    rig.wait(1000)
    assert (counted(rig), rig.table.open()) == (32, [])


def test_one_that_asks_is_counted_by_its_requests_alone(rig):
    assert rig.serves(rig.connect(rig.enroll()))
    rig.wait(1000)
    assert counted(rig) == 0


def test_over_the_rate_a_hello_gets_no_keys_and_others_are_served(make_rig, caplog):
    rig = make_rig(rate=1)
    greedy = rig.enroll(name="greedy")
    refill(rig, greedy)
    with pytest.raises(TlsError, match="access denied"):
        refill(rig, greedy)
    assert "Refused 'greedy'" in caplog.text and "--rate" in caplog.text
    refill(rig, rig.enroll())
    assert counted(rig) == 64


def test_a_short_wait_is_sat_out_in_silence(make_rig, monkeypatch):
    rig = make_rig(rate=32)
    credentials = rig.enroll()
    monkeypatch.setattr("time.monotonic", lambda: rig.now)
    for _ in range(BURST_SECONDS):
        refill(rig, credentials)
    device = Device(credentials)
    assert rig.send(hello := device.output()) == []
    rig.wait(1)
    assert rig.serves(rig.finish(device, hello))


def test_they_use_up_the_rate_of_requests_too(make_rig):
    rig = make_rig(rate=1)
    rig.connect(rig.enroll())
    (peer,) = rig.table.open()
    rig.wait(4)
    assert rig.gate.usage.charge(peer.caller, 32) > 0


def test_replayed_hellos_use_up_nobodys_rate(make_rig):
    rig = make_rig(rate=1)
    credentials = rig.enroll()
    hello = Device(credentials).output()
    for port in range(20):
        assert rig.send(hello, ("127.0.0.2", port))
    rig.wait(1000)
    assert rig.serves(rig.connect(credentials))
