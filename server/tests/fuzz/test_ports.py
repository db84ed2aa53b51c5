"""What arrives from the network: admin requests, joins, KEM hellos and an upstream's replies."""

import base64
import contextlib
import json
import os
import socket
from types import SimpleNamespace
from urllib.parse import quote, urlsplit

import aiocoap
import pytest
from hypothesis import strategies as st
from support import board
from support.commands import PATIENCE, Server
from support.device import Device, hello_record, kem_context
from support.fuzzing import damage, damaged, fuzz, json_values
from support.rig import Rig

from qeaas.entropy import SourceError, SourceSettings
from qeaas.entropy.sources.upstream import UpstreamSource
from qeaas.https.browsers import is_browser, is_partial_hello
from qeaas.tls import records
from qeaas.tls.hello import inspect

NAMES = ["100% a_b", "O'Neil\\", "STRASSE", "\u00c9cole", '<"\u00e9">']
ROUTES = ["/", "/metrics", "/ready", "/status.json", "/timeline.json", "/devices.json"]
VALUES = [
    "all",
    "revoked",
    "name",
    "bytes",
    "down",
    "-1",
    "1e3",
    "9" * 30,
    "%00",
    "%ff",
    "%ed%a0%80",
]
QUERIES = st.dictionaries(
    st.sampled_from(["search", "show", "order", "direction", "offset", "span"]),
    st.sampled_from(VALUES) | st.integers(0, 10**9),
).map(lambda query: "&".join(f"{name}={value}" for name, value in query.items()))
HTTP = [
    b"\r\n",
    b" ",
    b"//",
    b"[",
    b"]",
    b"@",
    b":",
    b"#",
    b"%",
    b"..",
    b"\r\nHost: b",
    b"HTTP/1.0",
]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("fleet") / "state") as server:
        server.identities = {name: server.enroll(name=name).id for name in NAMES}
        yield server


def ask_admin(server, request):
    address = ("127.0.0.1", urlsplit(server.admin_url).port)
    with socket.create_connection(address, PATIENCE) as tcp:
        tcp.sendall(request)
        tcp.shutdown(socket.SHUT_WR)
        head, _, body = b"".join(iter(lambda: tcp.recv(65536), b"")).partition(b"\r\n\r\n")
    return int(head.split()[1]), body


@fuzz(
    st.sampled_from(ROUTES),
    QUERIES,
    st.sampled_from(["localhost", "rebound.example"]),
    damage(st.sampled_from(HTTP)),
)
def test_any_admin_request_gets_a_reply_and_a_foreign_host_no_data(
    fleet, route, query, host, edits
):
    header = f"\r\nHost: {host}\r\n"
    request = damaged(f"GET {route}?{query} HTTP/1.1{header}Accept: */*".encode(), edits)
    status, _ = ask_admin(fleet, request + b"\r\n\r\n")
    assert status in (200, 400, 403, 404, 405)
    if host != "localhost" and header.encode() in request.partition(b"\r\n\r\n")[0]:
        assert status in (400, 403) or b"HTTP/1.0" in request


@fuzz(st.text("0% a_b'\\Ss\u00e9\u00c9<\"\0*?", min_size=1, max_size=3), examples=40)
def test_a_search_finds_just_what_holds_its_text(fleet, text):
    request = f"GET /devices.json?search={quote(text)} HTTP/1.0\r\n\r\n"
    rows = json.loads(ask_admin(fleet, request.encode())[1])["rows"]
    wanted = text.strip().casefold()
    assert {row["name"] for row in rows} == {
        name
        for name, identity in fleet.identities.items()
        if wanted in name.casefold() or wanted in identity.casefold()
    }


@pytest.fixture(scope="module")
def invitation(open_server):
    return board.invite(open_server, "fuzzed", "--uses", "1000000")


@fuzz(damage(st.binary(max_size=8)), st.integers(2, 250), examples=30)
def test_only_a_whole_request_with_the_token_joins(invitation, edits, host):
    start = b"\1" + invitation.invite
    payload = damaged(start + board.MAC + os.urandom(32), edits)
    with board.joiner(invitation, source=f"127.0.0.{host}") as device:
        reply = board.patiently(device, lambda: board.post("/join", payload))
    if len(payload) != 71 or payload[0] != 1:
        expected = aiocoap.BAD_REQUEST
    else:
        expected = aiocoap.CREATED if payload.startswith(start) else aiocoap.UNAUTHORIZED
    assert reply.code in (expected, aiocoap.TOO_MANY_REQUESTS)


@pytest.fixture(scope="module")
def kem(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("kem"), allow_anonymous=True, max_handshakes=8)
    device = Device(kem_context(rig.enroll("--mode", "kem").kem))
    pieces = [record[25:] for sent in device.output() for record in records.split(sent)]
    with contextlib.closing(rig.state):
        yield SimpleNamespace(rig=rig, hello=b"".join(pieces), other=rig.connect(rig.enroll()))


@fuzz(damage(st.binary(max_size=8), reach=2200), st.integers(100, 1400), st.randoms(), examples=60)
def test_only_an_unchanged_kem_hello_gets_keys(kem, edits, size, dice):
    """The binder covers every byte, however the hello is cut and shuffled."""
    body, rig = damaged(kem.hello, edits), kem.rig
    sent = [
        hello_record(body[at : at + size], len(body), offset=at) for at in range(0, len(body), size)
    ]
    dice.shuffle(sent)
    rig.wait(21)
    answer = rig.send(sent, ("127.0.0.1", 2000))
    got_keys = any(
        records.is_encrypted(record) for part in answer for record in records.split(part)
    )
    assert got_keys == (body == kem.hello)
    assert sum(map(len, answer)) <= 3 * sum(map(len, sent))
    assert rig.serves(kem.other)


def vector(width, data):
    return len(data).to_bytes(width) + data


@fuzz(
    st.binary(max_size=32),
    st.lists(st.sampled_from([0x1303, 0x13FF, 0x00FF]) | st.integers(0xFF00, 0xFF50), max_size=4),
    st.binary(max_size=20),
    examples=60,
)
def test_only_the_last_cipher_suite_asks_for_early_bytes(session, suites, identity):
    listed = vector(2, b"".join(suite.to_bytes(2) for suite in suites))
    offer = vector(2, b"\0\x29" + vector(2, vector(2, vector(2, identity) + bytes(4))))
    body = bytes(34) + vector(1, session) + b"\0" + listed + b"\1\0" + offer
    hello = inspect(hello_record(body, len(body)))
    wish = suites[-1] - 0xFF00 if suites else -1
    assert (hello.identity, hello.brief) == (identity, 0 <= wish <= 64)
    assert hello.early == (wish if 0 <= wish <= 64 else 0)
    for size in range(34, len(body)):
        assert 0 <= inspect(hello_record(body[:size], size)).early <= 64


@fuzz(
    st.binary(max_size=32),
    st.dictionaries(st.integers(0, 60) | st.sampled_from([0x1A1A, 0x1A2A]), st.binary()),
    damage(),
    examples=60,
)
def test_a_browser_is_known_by_an_extension_and_not_by_its_content(session, extensions, edits):
    listed = b"".join(k.to_bytes(2) + vector(2, b"\x1a\x1a" + v) for k, v in extensions.items())
    body = bytes(34) + vector(1, session) + vector(2, b"\x1a\x1a") + b"\1\0" + vector(2, listed)
    hello = b"\x16\3\1" + vector(2, b"\1" + vector(3, body))
    assert (is_partial_hello(hello), is_partial_hello(hello[:-1])) == (False, True)
    assert is_browser(hello) == (0x1A1A in extensions)
    assert is_browser(damaged(hello, edits)) in (False, True)


OFFER = {"min_block_size": 1, "max_block_size": 64, "max_block_count": 4, "entropy_types": ["raw"]}
ANY = json_values("mixed", "Mixed", "direct", "entropy", "AAAA")


@fuzz(st.dictionaries(st.sampled_from([*OFFER, "min_block_count"]), ANY, max_size=2), st.lists(ANY))
def test_an_upstream_gives_the_bytes_asked_for_or_an_error(changes, strange):
    asked = []

    def call(method, target, request=None):
        if request is None:
            return {"entropy": OFFER | changes}
        asked.append(request)
        block = base64.b64encode(b"x" * request["block_size"]).decode()
        blocks = [block] * request["block_count"]
        return {"entropy": strange[0] if len(strange) == 1 else strange + blocks[len(strange) :]}

    source = UpstreamSource("https://127.0.0.1", SourceSettings())
    source._link = SimpleNamespace(call=call, close=list)
    with contextlib.suppress(SourceError):
        source.open()
        assert len(source.read(100)) == asked[0]["block_size"] * asked[0]["block_count"] > 0
    assert all(request.get("entropy_type", "").lower() != "mixed" for request in asked)
