"""The handshake in which the server proves itself by its ML-KEM key, against real OpenSSL."""

import dataclasses
import hashlib
import hmac

import pytest
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey
from support.commands import fails, succeeds
from support.device import Device, kem_context, unusual_context
from support.rig import HERE

from qeaas.client import Client, ClientError
from qeaas.dtls.peer import Lane
from qeaas.dtls.states import PeerState
from qeaas.tls import cobs
from qeaas.tls.causes import Alert, TlsError
from qeaas.tls.kem import ClientKem, Purpose

KEM = ("--mode", "kem")
OTHER_KEY = MLKEM768PrivateKey.generate().public_key().public_bytes_raw()


@pytest.fixture
def rig(make_rig):
    return make_rig(allow_anonymous=True)


@pytest.fixture
def line(rig):
    return rig.enroll(*KEM)


def alert_for(rig, credentials):
    with pytest.raises(TlsError) as refusal:
        rig.connect(credentials)
    return refusal.value.cause


def test_the_key_is_derived_as_documented():
    private = MLKEM768PrivateKey.generate()
    public = private.public_key().public_bytes_raw()
    identity, key = ClientKem(public).offer()
    assert identity[:1] == b"K"
    ciphertext = cobs.decode(identity[1:])
    info = b"QEntropy KEM v1" + hashlib.sha3_256(public).digest()
    info += hashlib.sha256(ciphertext).digest()
    assert key == hmac.digest(private.decapsulate(ciphertext), info + b"\1", "sha256")


@pytest.mark.parametrize("order", [list, reversed])
def test_it_takes_one_round_trip_and_is_answered_with_fewer_bytes(rig, line, order):
    device = Device(line)
    hello = device.output()
    assert len(hello) == 2
    flight = rig.send(order(hello))
    assert sum(map(len, flight)) < sum(map(len, hello)) / 2
    device.take(rig.send(device.take(flight)))
    (peer,) = rig.table.anonymous
    assert peer.caller.anonymous
    assert peer.channel.connection.get_group_name() == "MLKEM512"
    assert rig.serves(device)


def test_each_connection_encapsulates_afresh(rig, line):
    context = kem_context(line.kem)
    for port in (1, 2):
        rig.connect(context, ("127.0.0.1", port))
    assert len({peer.attempt.key for peer in rig.table.anonymous}) == 2


@pytest.mark.parametrize("group", ["ML-KEM-768", "X25519MLKEM768"])
@pytest.mark.parametrize("mtu", [256, 1400])
def test_any_group_at_any_mtu(rig, line, group, mtu):
    assert rig.serves(rig.connect(dataclasses.replace(line, group=group), mtu=mtu))


def test_a_retry_for_another_key_share_keeps_it_apart(rig, line):
    device = Device(kem_context(line.kem, groups="X25519:MLKEM512"))
    _, flight = rig.flight(device)
    assert [peer.state for peer in rig.table.half_open()] == [PeerState.KEM_ANSWERED]
    assert rig.serves(rig.finish(device, device.take(flight)))


def test_a_classical_exchange_is_refused(rig, line):
    assert alert_for(rig, kem_context(line.kem, groups="X25519")) is Alert.HANDSHAKE_FAILURE


def test_a_wrong_server_key_is_named_in_the_log(rig, line, caplog):
    alert = alert_for(rig, dataclasses.replace(line, kem=OTHER_KEY))
    assert alert in (Alert.DECRYPT_ERROR, Alert.ILLEGAL_PARAMETER)
    assert "wrong server key" in caplog.text
    assert not rig.table.half_open()


@pytest.mark.parametrize(
    "identity", [b"K" + b"\xff" * 1093, b"J" + b"\1" * 1090, b"K" + bytes(1090)]
)
def test_an_identity_that_holds_no_ciphertext_gets_no_key(rig, identity):
    context = kem_context(offer=lambda: (identity, bytes(32)))
    assert alert_for(rig, context) in (Alert.DECRYPT_ERROR, Alert.ILLEGAL_PARAMETER)


def test_without_allow_anonymous_only_a_joiner_gets_a_flight(make_rig, caplog):
    rig = make_rig()
    line = rig.enroll(*KEM)
    assert [len(datagram) for datagram in rig.send(Device(line).output())] == [15]
    assert alert_for(rig, line) is Alert.CERTIFICATE_REQUIRED
    assert "--allow-anonymous" in caplog.text
    assert rig.serves(rig.connect(kem_context(line.kem, Purpose.JOIN)))


@pytest.mark.parametrize(("purpose", "refills"), [(Purpose.REFILL, 1), (Purpose.JOIN, 0)])
def test_a_joiners_handshake_is_no_refill(rig, line, purpose, refills):
    device = rig.connect(kem_context(line.kem, purpose))
    device.channel.close()
    rig.send(device.output())
    assert rig.gate.usage.metrics.total("refills_total", "handshake") == refills


def test_its_refills_are_held_to_the_anonymous_rate(make_rig, caplog):
    rig = make_rig(allow_anonymous=True, anonymous_rate=1)
    line = rig.enroll(*KEM)
    device = rig.connect(line)
    device.channel.close()
    rig.send(device.output())
    with pytest.raises(TlsError, match="access denied"):
        rig.connect(line)
    assert "--anonymous-rate" in caplog.text
    elsewhere = ("127.0.0.2", 1)
    assert rig.serves(rig.connect(line, elsewhere), elsewhere)


@pytest.mark.parametrize("groups", ["MLKEM512", "X25519:MLKEM512"])
def test_a_flood_takes_no_other_handshakes_place(make_rig, groups):
    """The second kind goes through a retry, and so shows that its address is its own."""
    rig = make_rig(max_handshakes=8)
    keyed, mutual = Device(rig.enroll()), Device(rig.enroll("--mode", "mutual"))
    elsewhere = ("127.0.0.1", 1001)
    finished = keyed.take(rig.send(keyed.output()))
    second_hello = mutual.take(rig.send(mutual.output(), elsewhere))
    line = rig.enroll(*KEM)
    flood = kem_context(line.kem, Purpose.JOIN, groups=groups)
    for port in range(40):
        device, address = Device(flood), ("127.0.0.2", port)
        answer = rig.send(device.output(), address)
        if groups != "MLKEM512":
            rig.send(device.take(answer), address)
        rig.send(Device(line).output()[:1], ("127.0.0.3", port))
    assert len(rig.table.shares[Lane.KEM]) == 2
    assert rig.serves(rig.finish(keyed, finished))
    assert rig.serves(rig.finish(mutual, second_hello, elsewhere), elsewhere)
    assert len(rig.send(Device(rig.enroll()).output(), ("127.0.0.4", 1))[0]) > 800  # no cookie


def test_a_backlog_of_them_waits_before_any_decapsulation(rig, line):
    enrolled, sent = Device(rig.enroll()), []
    for port in range(50):
        for datagram in Device(line).output():
            rig.server.receive(datagram, ("127.0.0.2", port), sent.append, rig.now)
    rig.server.receive(enrolled.output()[0], HERE, sent.append, rig.now)
    rig.server.reception.take_turn(rig.now)
    assert [len(rig.table.shares[lane]) for lane in (Lane.KEM, Lane.KEY)] == [16, 1]


def test_openssl_gets_no_lone_fragment(rig, line):
    for context in (line, unusual_context(groups="MLKEM1024")):
        assert rig.send(Device(context).output()[:1]) == []
    assert (len(rig.table.half_open()), len(rig.server.fragments)) == (0, 1)
    rig.wait(21)
    assert len(rig.server.fragments) == 0


@pytest.mark.parametrize("arrives", [0, 1])
def test_fragments_of_two_sendings_add_up(rig, line, arrives):
    device = Device(line)
    hello = device.output()
    assert rig.send([hello[arrives]]) == []
    rig.wait(1)
    assert rig.serves(rig.finish(device, [hello[1 - arrives]]))


def test_a_repeated_hello_gets_the_flight_again(rig, line):
    hello = Device(line).output()
    assert rig.send(hello) == rig.send(hello) != []
    assert len(rig.table.shares[Lane.KEM]) == 1


@pytest.mark.parametrize("left", [0, 1])
@pytest.mark.parametrize("order", [list, reversed])
def test_what_a_rebooted_board_left_is_not_taken_for_a_wrong_key(rig, line, caplog, left, order):
    rig.send([Device(line).output()[left]])
    rig.wait(1)
    device = Device(line)
    hello = list(order(device.output()))
    flight = rig.send(hello) or rig.wait(1) or rig.send(hello)
    assert rig.serves(rig.finish(device, device.take(flight)))
    assert "wrong" not in caplog.text


def test_a_duplicated_fragment_does_not_spoil_the_next_hello(rig, line):
    earlier = Device(line)
    first, second = earlier.output()
    rig.finish(earlier, [first, first, second, second])
    assert rig.serves(rig.connect(line))


def test_a_wrong_key_is_named_on_a_slow_link_too(rig, line):
    device = Device(dataclasses.replace(line, kem=OTHER_KEY))
    answers = [rig.wait(1) + rig.send([datagram]) for datagram in device.output() * 2]
    assert answers[:3] == [[], [], []]
    with pytest.raises(TlsError):
        device.take(answers[3])


def test_the_python_client_and_fetch(open_server, tmp_path):
    line = open_server.enroll(*KEM)
    before = open_server.metric("handshakes_total", mode="kem", result="ok")
    with Client(credentials=line) as client:
        assert len(client.fetch(2000)) == 2000
    (file := tmp_path / "line").write_text(line.encode())
    assert len(succeeds("fetch", "--credentials", file)) == 64
    assert open_server.metric("handshakes_total", mode="kem", result="ok") == before + 2
    file.write_text(dataclasses.replace(line, kem=OTHER_KEY).encode())
    assert "wrong server key" in fails("fetch", "--credentials", file)


def test_the_client_says_what_is_wrong(server):
    line = server.enroll(*KEM)
    with Client(credentials=line) as client, pytest.raises(ClientError, match="--allow-anonymous"):
        client.fetch()
    with pytest.raises(ClientError, match="only over CoAPS"):
        Client(server.https_url, credentials=line)
    with pytest.raises(ClientError, match="invitation, which is for boards"):
        Client(credentials=dataclasses.replace(line, invite=bytes(32)))
    with pytest.raises(ClientError, match="cannot be read"):
        Client(credentials=dataclasses.replace(line, kem=b"\xff" * 1184))
