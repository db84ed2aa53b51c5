"""The states that a DTLS peer goes through, in real handshakes."""

import dataclasses
import gc
import weakref

import pytest
from support.device import Device, hello_record, unusual_context
from support.rig import HERE

from qeaas.dtls import states
from qeaas.dtls.states import PeerEvent, PeerState
from qeaas.tls.causes import TlsError

MUTUAL = ("--mode", "mutual")


@pytest.fixture
def visited(monkeypatch):
    """The first peer's first state, and each state that it moves to."""
    names, after = [], states.after

    def recording(state, event):
        names.extend([] if names else [state])
        names.append(after(state, event))
        return names[-1]

    monkeypatch.setattr(states, "after", recording)
    return names


@pytest.mark.parametrize(
    ("flags", "mtu", "expected"),
    [
        ((), 1400, "key_named key_answered enrolled gone"),
        ((), 500, "key_named key_answered enrolled gone"),
        (("--mode", "kem"), 1400, "kem_offered kem_answered anonymous gone"),
        (MUTUAL, 1400, "unproven validated answered enrolled gone"),
        (("--mode", "certificate"), 1400, "unproven validated answered anonymous gone"),
    ],
)
def test_the_way_to_a_connection_and_out_of_it(make_rig, visited, flags, mtu, expected):
    rig = make_rig(allow_anonymous=True)
    device = rig.connect(rig.enroll(*flags), mtu=mtu)
    device.channel.close()
    rig.send(device.output())
    assert visited == expected.split()


@pytest.mark.parametrize(
    ("flags", "changes", "expected"),
    [
        ((), {"key": bytes(32)}, "key_named gone"),
        (("--mode", "certificate"), {}, "unproven validated answered finished_refused"),
    ],
)
def test_only_a_validated_address_is_remembered_once_refused(
    rig, visited, flags, changes, expected
):
    with pytest.raises(TlsError):
        rig.connect(dataclasses.replace(rig.enroll(*flags), **changes))
    assert visited == expected.split()
    assert len(rig.table.half_open()) == (visited[-1] is not PeerState.GONE)


def test_a_second_hello_without_the_cookie_gets_no_flight(rig):
    (first,) = Device(unusual_context()).output()
    rig.send([first])
    again = hello_record(first[25:], len(first) - 25, sequence=1)
    assert sum(map(len, rig.send([again[:10] + b"\1" + again[11:]]))) < 200
    assert not rig.table.half_open()


def test_an_earlier_handshake_stays_silent_when_the_later_one_has_ended(rig):
    credentials = rig.enroll()
    rig.send(Device(credentials).output())
    device = rig.connect(credentials)
    device.channel.close()
    rig.send(device.output())
    assert len(rig.table.at(HERE)) == 1
    assert not rig.table.latest


def test_a_peer_that_is_gone_is_freed_at_once(rig):
    """It holds 100 KB, keys and replies, none of which should wait for the cycle collector."""
    assert rig.serves(rig.connect(rig.enroll()))
    peer = weakref.ref(rig.table.open()[0])
    gc.disable()
    try:
        rig.server.close_all()
        assert peer() is None
    finally:
        gc.enable()


def test_no_state_opens_a_connection_before_our_flight_or_after_a_refusal():
    opening = {
        state for state, moves in states.TRANSITIONS.items() if states.OPEN & {*moves.values()}
    }
    assert opening == {PeerState.ANSWERED, PeerState.KEY_ANSWERED, PeerState.KEM_ANSWERED}
    for state in states.REFUSED | {PeerState.GONE}:
        for event in set(PeerEvent) - {PeerEvent.ENDED}:
            with pytest.raises(RuntimeError, match=state):
                states.after(state, event)


def test_every_state_is_half_open_open_or_gone():
    assert set(states.TRANSITIONS) == set(PeerState)
    assert sorted([*states.HALF_OPEN, *states.OPEN, PeerState.GONE]) == sorted(PeerState)
