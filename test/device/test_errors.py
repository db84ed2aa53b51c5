"""Each bad input has an error of its own, and the pool goes on serving."""

import dataclasses
import os
import time
import zlib
from datetime import UTC, datetime, timedelta

import pytest
from cryptography.hazmat.primitives.serialization import Encoding
from link import UP
from odd_server import ACK, CON, CONTENT, RST, coap, content
from support.commands import eventually

from qeaas.state import pki


def new_ca():
    key = pki.generate_key("ml-dsa-44")
    return pki.Identity(pki.self_sign(key), key)


def fails_with(board, text, size=32):
    before = board.statistics()
    status = board.refill(size)
    after = board.statistics()
    assert status.startswith(text), status
    assert (after.direct, after.refills) == (before.direct, before.refills)
    assert board.random() != board.random()
    return status


def test_wrong_key(online, server):
    board = online(dataclasses.replace(server.enroll(), key=os.urandom(32)))
    fails_with(board, "wrong key")
    assert board.statistics().mixed == 0
    assert board.statistics().error.startswith("wrong key")


def test_an_unknown_identity_does_not_become_anonymous(online, server):
    fails_with(online(dataclasses.replace(server.enroll(), id="stranger")), "unknown or revoked")


def test_an_enrolled_device_takes_no_certificate_for_its_key(online, odd_server):
    impostor = odd_server(identity=pki.issue_server(new_ca(), [], datetime.now(UTC)))
    board = online(impostor.credentials("mixed"))
    assert board.refill(32) != "ok"
    assert board.statistics().mixed == 0


def test_revocation_reaches_an_open_connection(online, serve):
    server = serve()
    board = online(server.enroll(name="lamp"), keep=True)
    assert board.refill(64) == "ok"
    server.revoke("lamp")
    assert eventually(lambda: board.refill(64).removeprefix("ok")).startswith("unknown or revoked")


@pytest.mark.parametrize("clock_set", [False, True], ids=["1970", "today"])
def test_wrong_ca_or_name(online, server, odd_server, clock_set):
    good = server.enroll("--mode", "certificate")
    ca = new_ca()
    # The right issuer's name and key identifier, under a signature by another key.
    forged = pki.issue_server(ca, [], datetime.now(UTC))
    der = bytearray(forged.certificate.public_bytes(Encoding.DER))
    der[-1000] ^= 1
    forged = pki.Identity(pki.x509.load_der_x509_certificate(bytes(der)), forged.key)
    cases = [
        (good, "ok"),
        (dataclasses.replace(good, ca=ca.certificate.public_bytes(Encoding.DER)), "wrong CA"),
        (odd_server(identity=forged).credentials(ca=ca), "wrong CA"),
        (dataclasses.replace(good, name="other.internal"), "wrong name"),
    ]
    for credentials, expected in cases:
        board = online(credentials)
        if clock_set:
            board.sntp()
        assert board.refill(32).startswith(expected)
        assert (board.statistics().mixed > 0) == (expected == "ok")


def test_a_device_certificate_cannot_pass_for_the_server(online, odd_server):
    ca = new_ca()
    impostor = odd_server(identity=pki.issue_device(ca, "ml-dsa-44"))
    board = online(impostor.credentials(ca=ca))
    assert board.refill(32) != "ok"
    assert board.statistics().mixed == 0


@pytest.mark.parametrize("days", [-400, 400], ids=["expired", "not yet valid"])
def test_a_set_clock_refuses_a_certificate_by_its_dates(online, odd_server, days):
    ca = new_ca()
    identity = pki.issue_server(ca, [], datetime.now(UTC) + timedelta(days=days))
    board = online(odd_server(identity=identity).credentials(ca=ca))
    assert board.refill(32) == "ok"
    board.sntp()
    status = fails_with(board, "certificate expired or not yet valid")
    certificate = identity.certificate
    assert (
        f"{certificate.not_valid_before_utc:%F} to {certificate.not_valid_after_utc:%F}" in status
    )


def test_anonymous_devices_are_refused_by_default(online, serve):
    board = online(serve().enroll("--mode", "certificate"))
    fails_with(board, "anonymous devices refused")
    assert board.statistics().mixed == 0


def test_a_server_without_ml_kem(online, odd_server):
    fails_with(online(odd_server(groups="X25519:P-256").credentials()), "no common key exchange")


def test_the_hello_offers_ml_kem_and_nothing_weaker(online, server, link):
    assert online(link.carry(server.enroll())).refill(32) == "ok"
    hello = link.sent(UP)[0]
    assert bytes.fromhex("000a 0004 0002 0200") in hello  # supported_groups: ML-KEM-512 alone
    assert bytes.fromhex("002d 0002 01 01") in hello  # psk_key_exchange_modes: psk_dhe_ke alone
    assert bytes.fromhex("002b 0003 02 fefc") in hello  # supported_versions: DTLS 1.3 alone


def test_an_unreachable_server(online, server, link):
    link.script = lambda _: []
    board = online(link.carry(server.enroll()), timeout=500)
    fails_with(board, "no answer")
    link.lose()
    board.configure(timeout=8000)
    assert board.refill(32) == "ok"


def test_an_unknown_host(online, server):
    fails_with(online(dataclasses.replace(server.enroll(), host="qeaas.invalid")), "host not found")


def test_no_network(boot, server):
    board = boot()
    assert board.begin(server.enroll()) == "ok"
    fails_with(board, "no network")


@pytest.mark.parametrize("keep", [False, True])
def test_no_network_once_the_link_is_down(online, server, link, keep):
    credentials = link.carry(server.enroll())
    # A refill that waited for its timeout would count as hung.
    board = online(credentials, keep=keep, timeout=10**8)
    assert board.refill(32) == board.channel_open(credentials) == "ok"
    assert board.channel_send(coap(CON, 0, 1)).sent
    board.wifi_leave()
    fails_with(board, "no network")
    assert board.channel_send(coap(CON, 0, 2)).status.startswith("no network")
    board.wifi()
    assert board.refill(32) == "ok"


def test_direct_never_falls_back(online, serve):
    fails_with(online(serve().enroll("--path", "direct")), "no direct entropy")


def test_a_rate_limit(online, serve):
    board = online(serve("--rate", "1").enroll())
    assert eventually(lambda: board.refill(64).removeprefix("ok")).startswith("rate limited")


@pytest.mark.parametrize("size", [0, 1025, 65536 + 32])
def test_a_bad_size(online, server, size):
    fails_with(online(server.enroll()), "bad size", size)


def sealed(text):
    return f"{text}crc={zlib.crc32(text.encode()):08x}"


def test_bad_credentials(boot, server):
    line = server.enroll().encode()
    fields = line[: line.rindex("crc=")]
    cases = {
        "placeholder": "no credentials yet",
        "hello": "malformed credentials",
        line[:-1]: "credentials cut or mistyped",
        line[:60]: "credentials cut or mistyped",
        line[5:]: "credentials cut or mistyped",
        line.replace("127", "172"): "credentials cut or mistyped",
        sealed("qe2;host=x;"): "credentials too new",
        sealed(fields.replace("key=", "key=AAAA")): "malformed credentials",
        sealed(fields.replace("seed=", "seed=AAAA")): "malformed credentials",
        sealed("qe1;host=x;port=1;name=x;ca=AAAA;"): "malformed credentials",
    }
    board = boot()
    board.wifi()
    for text, expected in cases.items():
        assert board.begin(text.encode()).startswith(expected), text
        fails_with(board, expected)
    assert board.begin(sealed(f"{fields}later=1;").encode()) == board.refill(32) == "ok"


def test_a_local_pool_has_no_server(boot):
    board = boot()
    assert board.refill(32).startswith("not started")
    board.wifi()
    assert board.begin_local() == "ok"
    fails_with(board, "no server")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (lambda r: content(r)[:8] + b"\xff", "malformed CoAP reply"),
        (lambda r: coap(ACK, CONTENT, r.mid, r.token, b"x" * 32, b"\x10"), "malformed CoAP reply"),
        (lambda r: content(r, b"x" * 33), "malformed CoAP reply"),
        (lambda r: coap(RST, 0, r.mid), "request refused"),
        (lambda r: coap(ACK, 0x84, r.mid, r.token, b"x" * 32), "request refused"),
        (lambda r: coap(ACK, CONTENT, r.mid, b"else", b"x" * 32), "timed out"),
    ],
    ids=["no payload", "critical option", "too long", "reset", "4.04", "wrong token"],
)
def test_bad_replies(online, odd_server, reply, expected):
    server = odd_server(lambda request: [reply(request)])
    fails_with(online(server.credentials(), timeout=1500), expected)


def test_a_wrong_token_or_a_huge_record_is_passed_over(online, odd_server):
    def answer(request):
        wrong = coap(ACK, CONTENT, request.mid, b"else", b"x" * 7)
        return [wrong, b"x" * 1152 + content(request, b"tail"), content(request)]

    board = online(odd_server(answer).credentials())
    assert board.refill(32) == "ok"
    assert board.statistics().direct == 32


def test_a_separate_response_is_acknowledged_and_used_once(online, odd_server):
    def answer(request):
        response = coap(CON, CONTENT, len(server.received), request.token, os.urandom(32))
        return [coap(ACK, 0, request.mid), response, response]

    server = odd_server(answer)
    board = online(server.credentials(), keep=True, retransmit=5000)
    assert board.refill(32) == board.refill(32) == "ok"
    assert board.statistics().direct == 64
    assert [(m.mtype, m.mid) for m in server.received[1:3]] == [(ACK, 1), (ACK, 1)]


def test_a_short_reply_is_not_credited_in_full(online, odd_server):
    server = odd_server(lambda request: [content(request, b"short")])
    board = online(server.credentials(), strict=60000)
    assert board.refill(32).startswith("short reply")
    assert board.statistics().direct == 5
    assert board.refusal().startswith("no recent direct entropy")


def test_loop_honours_max_age(online, odd_server):
    asked = []

    def answer(request):
        asked.append(time.monotonic())
        return [coap(ACK, 0xA3, request.mid, request.token, options=b"\xd1\x01\x03")]

    board = online(odd_server(answer).credentials(), retransmit=5000)
    for _ in range(2):
        assert board.loop(20000, 1).results.startswith("no direct entropy")
    assert asked[1] - asked[0] >= 3
