"""More hellos than there is room for. Real boards wake together in test/device."""

import dataclasses

import pytest
from support.device import Device, unusual_context
from support.rig import HERE

from qeaas.dtls import backlog
from qeaas.dtls import server as dtls
from qeaas.dtls.peer import Lane
from qeaas.tls.causes import Alert, TlsError
from qeaas.tls.hello import inspect as inspect_hello

MUTUAL = ("--mode", "mutual")
A_FLIGHT = 800  # bytes; a retry request is far smaller


def elsewhere(number):
    return ("127.0.0.2", number)


def overloads(rig, mode="key"):
    return rig.gate.usage.metrics.total("handshakes_total", "coaps", mode, "overload")


def fill_key_lane(rig):
    devices = [Device(rig.enroll()) for _ in range(rig.table.shares[Lane.KEY].room)]
    return [(d, d.take(rig.send(d.output(), elsewhere(n)))) for n, d in enumerate(devices)]


@pytest.mark.parametrize("mode", [(), MUTUAL, ("--mode", "kem")], ids=["key", "mutual", "kem"])
def test_a_crowd_waits_its_turn_and_no_handshake_is_lost(make_rig, mode):
    rig = make_rig(max_handshakes=4, allow_anonymous=True)
    devices = {elsewhere(n): Device(rig.enroll(*mode)) for n in range(8)}
    outgoing = {address: device.output() for address, device in devices.items()}
    for _ in range(30):
        answers = {address: rig.send(outgoing[address], address) for address in devices}
        assert len(rig.table.half_open()) <= 2
        outgoing = {address: device.take(answers[address]) for address, device in devices.items()}
    assert all(rig.serves(device, address) for address, device in devices.items())


def test_repeats_of_a_waiting_hello_take_one_place_and_get_one_handshake(make_rig):
    rig = make_rig(max_handshakes=2)
    ((first, finished),) = fill_key_lane(rig)
    assert rig.send(Device(rig.enroll()).output() * 5) == []
    assert len(rig.server.reception.backlogs[Lane.KEY]) == 1
    rig.finish(first, finished, elsewhere(0))
    assert len(rig.send([])) == 1


def test_a_silent_handshake_gives_way_after_two_seconds(make_rig):
    rig = make_rig(max_handshakes=2)
    fill_key_lane(rig)
    device = Device(rig.enroll())
    assert rig.send(device.output()) == rig.wait(1.9) == []
    assert rig.serves(rig.finish(device, device.take(rig.wait(0.2))))
    assert overloads(rig) == 1


@pytest.mark.parametrize(("brief", "answered"), [(True, 5), (False, 2)])
def test_overdue_hellos_push_out_only_handshakes_that_have_had_their_refill(
    make_rig, monkeypatch, brief, answered
):
    def inspect(record):
        return inspect_hello(record)._replace(brief=brief)

    monkeypatch.setattr(dtls, "inspect", inspect)
    rig = make_rig(max_handshakes=2)
    sent = [rig.send(Device(rig.enroll()).output(), elsewhere(n)) for n in range(5)]
    rig.wait(3.1)
    assert sum(bool(sent[n] + rig.send([], elsewhere(n))) for n in range(5)) == answered


def test_the_backlog_is_bounded_and_forgets_hellos_that_are_not_repeated(make_rig, monkeypatch):
    monkeypatch.setattr(backlog, "_ROOM", 20_000)
    rig = make_rig(max_handshakes=2)
    hello = Device(unusual_context()).output()
    for n in range(50):
        rig.send(hello, elsewhere(n))
    waiting = rig.server.reception.backlogs[Lane.COOKIE]
    assert 5 < len(waiting) < 11
    rig.wait(4.1)
    assert (len(waiting), overloads(rig, "certificate")) == (0, 49)


def test_a_replayed_hello_must_return_a_cookie_and_its_device_need_not(rig):
    credentials = rig.enroll()
    replayed = Device(credentials).output()
    answers = [len(rig.send(replayed, elsewhere(n))[0]) for n in range(5)]
    assert answers[0] > A_FLIGHT > max(answers[1:])
    assert len(rig.send(Device(credentials).output())[0]) > A_FLIGHT


def test_one_identity_takes_at_most_half_of_the_key_lane(make_rig):
    rig = make_rig(max_handshakes=8)
    greedy = rig.enroll()
    answers = [len(rig.send(Device(greedy).output(), elsewhere(n))[0]) for n in range(5)]
    assert [size > A_FLIGHT for size in answers] == [True, True, False, False, False]
    assert rig.serves(rig.connect(rig.enroll()))
    rig.wait(1000)
    assert not rig.table.named


def test_a_hello_that_openssl_passes_over_holds_no_place(rig):
    (hello,) = Device(rig.enroll()).output()
    assert rig.send([hello[:1] + b"\3\3" + hello[3:]]) == []
    assert not rig.table.half_open()


@pytest.mark.parametrize("replayed", [False, True])
def test_a_device_behind_a_flood_is_answered_in_the_first_turn(rig, replayed):
    flood = Device(rig.enroll() if replayed else unusual_context()).output()
    answers = []
    for n, hello in enumerate(flood * 100 + Device(rig.enroll()).output()):
        rig.server.receive(hello, elsewhere(n), lambda _, n=n: answers.append(n), rig.now)
    rig.server.reception.take_turn(rig.now)
    assert 100 in answers and len(answers) <= 32


def test_a_device_gets_through_a_lasting_flood_of_its_own_lane(make_rig):
    rig = make_rig(max_handshakes=8)
    flood, device = Device(unusual_context()).output(), Device(rig.enroll(*MUTUAL))
    for n in range(40):
        rig.send(flood, elsewhere(n))
    for seconds in (2.1, 2.1):
        rig.wait(seconds)
        for n in range(40):
            rig.send(flood, elsewhere(n))
    rig.now += 0.1
    assert rig.serves(rig.finish(device, device.output()))


@pytest.mark.parametrize("mode", [MUTUAL, ("--mode", "kem")], ids=["mutual", "kem"])
def test_a_crowd_that_outlasts_the_patience_is_not_taken_for_a_flood(make_rig, mode):
    rig = make_rig(max_handshakes=4, allow_anonymous=True)
    credentials = rig.enroll(*mode)
    devices = {elsewhere(n): Device(credentials) for n in range(20)}
    hellos = {address: device.output() for address, device in devices.items()}
    outgoing = {}
    for _ in range(60):  # round trips of 0.2 s
        answers = {a: rig.send(outgoing.get(a) or hellos.get(a, []), a) for a in devices}
        hellos = {address: hello for address, hello in hellos.items() if not answers[address]}
        outgoing = {address: device.take(answers[address]) for address, device in devices.items()}
        rig.now += 0.2
    assert all(rig.serves(device, address) for address, device in devices.items())


def test_interleaved_hellos_in_fragments_all_reach_the_backlog(make_rig):
    rig = make_rig(max_handshakes=2)
    hellos = [Device(rig.enroll(), mtu=600).output() for _ in range(10)]
    for part in (0, 1):
        for n, hello in enumerate(hellos):
            rig.send([hello[part]], elsewhere(n))
    assert len(rig.table.half_open()) + len(rig.server.reception.backlogs[Lane.KEY]) == 10


@pytest.mark.parametrize("greeted_again", [False, True])
@pytest.mark.parametrize("group", ["MLKEM512", "X25519:MLKEM512"])
def test_a_forgotten_retry_is_not_called_a_wrong_key(rig, caplog, group, greeted_again):
    device = Device(unusual_context(rig.enroll(), groups=group))
    first = device.output()
    rig.send(first, elsewhere(1))  # so that the device's own is a replay, and gets a cookie
    second = device.take(rig.send(first))
    rig.wait(1000)
    if greeted_again:
        rig.send(first)
    with pytest.raises(TlsError) as failure:
        device.take(rig.send(second, HERE))
    assert failure.value.cause is Alert.INTERNAL_ERROR
    assert "key is wrong" not in caplog.text


def test_many_bad_hellos_from_one_address_in_one_turn_leave_nothing(rig):
    wrong = dataclasses.replace(rig.enroll(), key=bytes(32))
    rig.send([Device(wrong).output()[0] for _ in range(8)])
    assert not rig.table.half_open() and not rig.table.named
