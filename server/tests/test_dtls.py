"""The DTLS server on a bad network."""

import random
import time

import pytest
from support.commands import eventually
from support.device import Device, hello_record
from support.rig import HERE

from qeaas.dtls import peer
from qeaas.dtls import server as dtls
from qeaas.tls import hello as hellos

MUTUAL = ("--mode", "mutual")


def size(datagrams):
    return sum(map(len, datagrams))


def retransmission(device):
    """Wait for the timer of the device's OpenSSL, which no fake clock reaches."""

    def due():
        device.channel.retransmit_if_due()
        return device.output()

    return eventually(due)


def test_an_enrolled_refill_is_one_round_trip_of_under_2100_bytes(rig):
    device = Device(rig.enroll())
    hello = device.output()
    flight = rig.send(hello)
    finished = device.take(flight)
    ack = rig.send(finished)
    assert [len(hello), len(flight), len(finished), len(ack)] == [1, 1, 1, 1]
    assert size(flight) < size(hello)
    assert size(hello + flight + finished + ack) < 2100
    device.take(ack)
    exported = [
        side.channel.connection.export_keying_material(b"EXPERIMENTAL test", 32)
        for side in (device, *rig.table.open())
    ]
    assert exported[0] == exported[1]


def test_the_ml_dsa_44_flight_fits_the_esp32s_queue(make_rig):
    rig = make_rig(host=("entropy.some-long-department.example.org", "2001:db8::1"))
    _, flight = rig.flight(Device(rig.enroll(*MUTUAL)))
    assert len(flight) <= 6
    assert max(map(len, flight)) <= 1400


@pytest.mark.parametrize("mode", [(), MUTUAL])
@pytest.mark.parametrize("mtu", [256, 548, 1232])
def test_no_datagram_is_above_the_mtu(make_rig, mode, mtu):
    rig = make_rig(mtu=mtu)
    device = Device(rig.enroll(*mode), mtu)
    datagrams = device.output()
    while datagrams:
        received = rig.send(datagrams)
        assert all(len(datagram) <= mtu for datagram in received)
        datagrams = device.take(received)
    assert rig.serves(device)


def test_a_repeated_hello_brings_the_flight_again_at_once(rig):
    device = Device(rig.enroll())
    hello = device.output()
    lost = rig.send(hello)
    assert rig.send(hello) == lost
    assert rig.serves(rig.finish(device, hello))


@pytest.mark.parametrize("mode", [(), MUTUAL])
def test_a_hello_that_meets_openssls_timer_leaves_later_ones_their_answer(rig, mode):
    device = Device(rig.enroll(*mode))
    hello = device.output()
    lost = rig.send(hello)
    time.sleep(1.1)
    assert rig.send(hello)
    assert rig.send(hello) == lost
    assert rig.serves(rig.finish(device, hello))


def test_a_lost_retry_request_and_a_lost_certificate_flight_come_again(rig):
    device = Device(rig.enroll(*MUTUAL))
    first = device.output()
    rig.send(first)
    second = device.take(rig.send(first))
    rig.send(second)
    assert rig.send(first) == []
    assert rig.serves(rig.finish(device, second))


@pytest.mark.parametrize("lost", range(1, 6))
def test_an_ack_of_part_of_the_flight_brings_the_rest(rig, lost):
    device = Device(rig.enroll(*MUTUAL))
    _, flight = rig.flight(device)
    device.take(flight[:lost] + flight[lost + 1 :])
    looks_like_an_ack = b"\x2e\x00\x00\x00\x23" + bytes(0x23)
    again = rig.send([looks_like_an_ack] * 3)
    assert sorted(again) == sorted(flight[1:])
    assert rig.serves(rig.finish(device, device.take(again)))


def test_a_plaintext_ack_brings_the_flight_and_harms_no_handshake(rig):
    ack = bytes.fromhex("1afefd000000000000000900020000")
    not_a_hello = bytes.fromhex("16fefd000000000000000a000d14000001000100000000000100")
    device = Device(rig.enroll(*MUTUAL))
    retry = rig.send(device.output())
    assert rig.send([ack, not_a_hello]) == retry
    flight = rig.send(device.take(retry))
    rig.wait(0.1)
    assert rig.send([ack, not_a_hello]) == flight
    assert rig.serves(rig.finish(device, device.take(flight)))


def test_a_handshake_with_no_loss_repeats_nothing(rig):
    device = Device(rig.enroll(*MUTUAL), mtu=600)
    assert len(rig.send(device.take(rig.flight(device)[1]))) == 1


def test_the_server_retransmits_on_its_own_timer(rig):
    device = Device(rig.enroll())
    rig.send(device.output())
    flight = eventually(lambda: rig.wait(0))
    assert rig.serves(rig.finish(device, device.take(flight)))


def test_a_lost_ack_of_finished_is_sent_again(rig):
    device = Device(rig.enroll())
    assert rig.send(device.take(rig.send(device.output())))
    assert rig.serves(rig.finish(device, retransmission(device)))


def test_a_rebooted_device_replaces_its_connection_only_once_authenticated(rig):
    credentials = rig.enroll()
    old, new = rig.connect(credentials), Device(credentials)
    finished = new.take(rig.send(new.output()))
    assert rig.serves(old)
    assert rig.serves(rig.finish(new, finished))
    assert not rig.serves(old)
    assert len(rig.table.at(HERE)) == 1


def test_a_late_copy_of_an_old_hello_harms_no_handshake_or_connection(rig):
    credentials = rig.enroll()
    stale, device = Device(credentials).output(), Device(credentials)
    hello = device.output()
    finished = device.take(rig.send(hello))
    rig.send(stale)
    rig.finish(device, finished)
    assert rig.send(hello) == []
    assert rig.serves(device)


def test_an_abandoned_handshake_is_not_retransmitted_into_the_next(rig):
    credentials = rig.enroll()
    rig.send(Device(credentials).output())
    device = rig.connect(credentials)
    time.sleep(1.1)
    assert rig.wait(1.1) == []
    assert rig.serves(device)


def foreign_datagrams():
    noise = random.Random(1)
    yield from (b"", b"\x16", b"\x2f", bytes(1400), b"\x40\x01\x00\x01")
    yield from (noise.randbytes(noise.randrange(1, 2000)) for _ in range(300))
    for first in range(0x20, 0x40):
        yield bytes([first, 0, 0, 0, 40]) + noise.randbytes(40)


def test_foreign_datagrams_disturb_neither_a_handshake_nor_a_connection(rig):
    assert rig.send(foreign_datagrams()) == []
    assert not rig.table.at(HERE)
    device = Device(rig.enroll())
    flight = rig.send(device.output())
    rig.send(foreign_datagrams())
    rig.finish(device, device.take(flight))
    fatal_alert = bytes.fromhex("15fefd000000000000006300020228")
    assert rig.send([*foreign_datagrams(), fatal_alert]) == []
    assert rig.serves(device)


def test_an_encrypted_record_harms_no_handshake_that_has_no_keys_yet(rig):
    device = Device(rig.enroll(*MUTUAL))
    retry = rig.send(device.output())
    strays = [bytes([first, 0, 9, 0, 40]) + b"\x17" * 40 for first in range(0x2C, 0x30)]
    assert rig.send(strays) == []
    assert rig.serves(rig.finish(device, device.take(retry)))


def test_a_hello_with_no_key_share_gets_a_cookie(rig, monkeypatch):
    """wolfSSL leaves the share out of a hello above its MTU, until it has a cookie."""
    device = Device(rig.enroll())
    (hello,) = device.output()
    before, _, after = hello[25:].partition(bytes.fromhex("0033032603240200"))  # ML-KEM-512
    body = before + bytes.fromhex("003300020000") + after[802:]
    emptied = hellos.inspect(hello_record(body, len(body)))
    assert emptied == hellos.inspect(hello)._replace(has_key_share=False)

    # OpenSSL's client cannot leave the share out, and the binder covers it.
    monkeypatch.setattr(dtls, "inspect", lambda record: emptied if record == hello else None)
    retry = rig.send([hello])
    assert size(retry) < 200
    assert rig.serves(rig.finish(device, device.take(retry)))


def test_records_of_an_unknown_connection_are_dropped(rig):
    device = rig.connect(rig.enroll())
    assert rig.send(device.seal(b"ping"), ("127.0.0.1", 1001)) == []


def test_a_replayed_record_is_not_delivered_twice(rig):
    request = rig.connect(rig.enroll()).seal(b"ping")
    assert len(rig.send(request * 3)) == 1


def test_a_connection_outlives_the_16_bit_sequence_number(rig):
    """With records lost and swapped where the number wraps."""
    device = rig.connect(rig.enroll())
    for _ in range(65_520):
        device.take(rig.send(device.seal(b"x")))
    assert len(device.messages) == 65_520
    for _ in range(20):
        first, _lost, third = (device.seal(bytes([n])) for n in range(3))
        device.messages.clear()
        device.take(rig.send(third + first))
        assert device.messages == [b"\2", b"\0"]


def test_a_key_is_retired_before_its_limit(rig, monkeypatch):
    monkeypatch.setattr(peer, "_MAX_RECORDS", 2)
    device = rig.connect(rig.enroll())
    assert rig.serves(device) and rig.serves(device)
    assert device.channel.closed


def test_a_key_is_retired_after_too_many_forgeries(rig, monkeypatch):
    device = rig.connect(rig.enroll())
    monkeypatch.setattr(peer, "_MAX_FORGERIES", 10)
    device.take(rig.send(foreign_datagrams()))
    assert device.channel.closed
    assert not rig.table.open()


def test_only_authentic_traffic_keeps_a_connection_open(rig):
    device = rig.connect(rig.enroll())
    rig.wait(100)
    assert rig.serves(device)
    assert rig.wait(100) == []
    rig.send(foreign_datagrams())
    device.take(rig.wait(21))
    assert device.channel.closed
    assert not rig.table.open()


def test_close_notify_frees_the_connection(rig):
    device = rig.connect(rig.enroll())
    device.channel.close()
    assert rig.send(device.output()) == []
    assert not rig.table.at(HERE)


def test_an_unfinished_handshake_expires(rig, caplog):
    rig.send(Device(rig.enroll()).output())
    rig.wait(21)
    assert not rig.table.half_open()
    assert "did not finish the handshake" in caplog.text
