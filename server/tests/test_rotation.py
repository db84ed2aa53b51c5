"""A device's change of key, as the server signals it, hands it over and ends the old one."""

import contextlib
import dataclasses
import signal

import aiocoap
import pytest
from support.board import invite, join, next_key, post, refills, rotate, signals
from support.commands import eventually, succeeds
from support.device import Device, UdpDevice, coap
from support.registries import ON_BOTH, locked, settle

from qeaas.client import Client
from qeaas.modes import Mode
from qeaas.tls.causes import Alert, TlsError

pytestmark = ON_BOTH

ELSEWHERE = ("127.0.0.2", 1)


def refused(credentials):
    try:
        with UdpDevice(credentials) as device:
            device.send(device.seal(coap()))
            while not (device.messages or device.channel.closed):
                device.receive()
    except TlsError as error:
        return error.cause is Alert.UNKNOWN_PSK_IDENTITY
    return False


def history(state, name):
    return succeeds("history", name, "--state", state)


@pytest.fixture
def keys(rig):
    """A board's old key, and the new one that it has been handed and has not used."""
    old = rig.enroll(name="board")
    rotate(rig.folder, "board")
    grant = rig.gate.keyring.next_key(old.id)
    return old, dataclasses.replace(old, id=grant.identity, key=grant.key)


def ended(rig, old):
    rig.wait(0)
    return rig.state.registry.find(Mode.KEY, old.id).revoked


def test_only_a_device_that_is_to_rotate_is_asked_for_a_cookie(rig, keys):
    old, new = keys
    for port, (credentials, retried) in enumerate(
        [(old, True), (new, False), (rig.enroll(), False)]
    ):
        rig.connect(credentials, address := ("127.0.0.1", port))
        assert rig.table.at(address)[0].attempt.cookie.returned == retried


def test_every_reply_signals_from_the_very_next_request(server):
    with UdpDevice(server.enroll(name="kept")) as device:
        assert not signals(device.get())
        assert device.exchange(post("/key")).code == aiocoap.NOT_FOUND
        assert "kept" not in server.log
        rotate(server.state, "kept")
        settle(server)
        for target in ("/entropy/mixed", "/entropy/direct", "/nothing", "/key", "/health"):
            assert signals(device.get(target))


def test_the_same_key_is_given_until_it_is_used(server):
    old = server.enroll(name="forgetful")
    rotate(server.state, "forgetful")
    new = next_key(old)
    assert next_key(old) == new
    assert (new.id, new.key) != (old.id, old.key)
    assert refills(old)
    with UdpDevice(new) as device:
        assert not signals(device.get())
        assert device.exchange(post("/key")).code == aiocoap.NOT_FOUND
    assert refused(old)


def test_a_hello_with_the_new_key_ends_nothing_until_its_finished(rig, keys):
    old, new = keys
    device = Device(new)
    finished = device.take(rig.send(device.output(), ELSEWHERE))
    kept = rig.connect(old)
    assert rig.serves(kept)
    rig.send(finished, ELSEWHERE)
    assert not rig.serves(kept)
    assert kept.channel.closed


def test_a_handshake_under_way_with_the_old_key_does_not_finish(rig, keys):
    old, new = keys
    late = Device(old)
    finished = late.take(rig.flight(late)[1])
    rig.connect(new, ELSEWHERE)
    rig.send(finished)
    assert [peer.attempt.address for peer in rig.table.open()] == [ELSEWHERE]


def test_the_old_key_ends_at_once_though_the_registry_is_locked(rig, keys, caplog):
    old, new = keys
    with locked(rig.folder):
        assert rig.serves(rig.connect(new, ELSEWHERE), ELSEWHERE)
        with pytest.raises(TlsError) as refusal:
            rig.connect(old)
        assert refusal.value.cause is Alert.UNKNOWN_PSK_IDENTITY
        assert not ended(rig, old)
        eventually(lambda: rig.wait(0) or "not yet recorded" in caplog.text)
    eventually(lambda: ended(rig, old))


def test_only_a_holder_of_the_old_key_is_taken_for_a_clone(rig, keys, caplog):
    old, new = keys
    listener = Device(old)
    recorded = listener.output()
    recorded += listener.take(rig.send(recorded))
    rig.connect(new)
    eventually(lambda: ended(rig, old))
    assert sum(map(len, rig.send(recorded, ELSEWHERE))) < 200
    with pytest.raises(TlsError):
        rig.connect(dataclasses.replace(old, key=bytes(32)), ("127.0.0.3", 1))
    rig.wait(21)
    assert "clone" not in caplog.text + history(rig.folder, "board")

    clone = Device(old)
    hello, answer = rig.flight(clone)
    assert [len(datagram) for datagram in answer] == [15]
    assert rig.send(hello) == answer
    with pytest.raises(TlsError) as refusal:
        clone.take(answer)
    assert refusal.value.cause is Alert.UNKNOWN_PSK_IDENTITY
    assert "'board' used its old key after its new one, so it is likely a clone" in caplog.text
    eventually(lambda: "clone" in history(rig.folder, "board"))
    assert rig.serves(rig.connect(new))


def test_every_worker_takes_the_new_key_and_closes_the_old_ones_connections(serve):
    server = serve("--workers", 3)
    old, name = join(invite(server))
    seen = ""
    for _ in range(2):
        with contextlib.ExitStack() as stack:
            kept = [stack.enter_context(UdpDevice(old)) for _ in range(6)]
            assert all(device.get().code == aiocoap.CONTENT for device in kept)
            rotate(server.state, name)
            new = next_key(old)
            assert all(refills(new) for _ in range(8))
            assert all(device.wait_for_close() for device in kept)
        assert "Refused" not in server.log[len(seen) :]
        assert all(refused(old) for _ in range(8))
        old, seen = new, server.log


def test_a_server_killed_at_any_step_strands_no_board(serve):
    server = serve()
    boards = [server.enroll(name=f"board-{step}") for step in range(5)]
    rotate(server.state, "--all")
    unstored = next_key(boards[2])
    stored = [next_key(board) for board in boards[3:]]
    with UdpDevice(boards[0]), UdpDevice(boards[1]) as asking, UdpDevice(stored[1]):
        asking.send(asking.seal(post("/key")))
        server.stop(signal.SIGKILL)
    port = serve().coaps_port
    boards, stored = (
        [dataclasses.replace(c, port=port) for c in each] for each in (boards, stored)
    )
    news = [*map(next_key, boards[:3]), *stored]
    assert news[2].key == unstored.key
    assert all(map(refills, news))
    assert all(map(refused, boards))


def test_asking_only_for_the_key_is_still_a_refill_of_one_round_trip(serve):
    server = serve()
    old = server.enroll(name="board")
    rotate(server.state, "board")
    next_key(old)
    assert server.metric("refills_total", kind="handshake") == 1


def test_the_python_client_goes_on_with_its_key(server):
    credentials = server.enroll(name="script")
    rotate(server.state, "script")
    for _ in range(2):
        with Client(credentials=credentials) as client:
            assert len(client.fetch(2000)) == 2000
