"""The routes and the message layer over CoAPS, against a running server."""

import json

import aiocoap
import pytest
from aiocoap.optiontypes import OpaqueOption
from support.device import UdpDevice, coap

from qeaas import __version__
from qeaas.client import Client


@pytest.fixture
def device(server):
    with UdpDevice(server.enroll()) as connected:
        yield connected


@pytest.mark.parametrize(("query", "length"), [("", 32), ("?n=1", 1), ("?n=1024", 1024)])
def test_mixed_entropy_is_one_uncacheable_piggybacked_reply(device, query, length):
    request = coap(f"/entropy/mixed{query}", token=b"12345678")
    reply = device.exchange(request)
    assert (reply.code, reply.mtype, reply.token) == (aiocoap.CONTENT, aiocoap.ACK, b"12345678")
    assert reply.mid == int.from_bytes(request[2:4])
    assert (len(reply.payload), reply.opt.max_age, reply.opt.block2) == (length, 0, None)
    assert reply.opt.content_format == 42


@pytest.mark.parametrize(
    "query", ["n=0", "n=1025", "n=-1", "n=", "n", "n=1.5", "n=\u0663", "n=1&n=2", "N=64", "size=64"]
)
def test_a_bad_n_is_told_the_range(device, query):
    reply = device.get(f"/entropy/mixed?{query}")
    assert reply.code == aiocoap.BAD_REQUEST
    assert b"1 to 1024" in reply.payload


def test_direct_is_refused_with_no_hardware(device):
    reply = device.get("/entropy/direct?n=32")
    assert reply.code == aiocoap.SERVICE_UNAVAILABLE
    assert reply.opt.max_age > 0
    assert b"no quantum source" in reply.payload


def test_health_and_discovery(device):
    health = json.loads(device.get("/health").payload)
    assert health == {"status": "ok", "version": __version__, "direct": False, "sources": []}
    links = device.get("/.well-known/core")
    assert links.opt.content_format == 40
    paths = [link.split(">")[0][1:] for link in links.payload.decode().split(",")]
    assert {"/entropy/direct", "/entropy/mixed", "/health"} < set(paths)
    assert all(device.get(path).code != aiocoap.NOT_FOUND for path in paths)


@pytest.mark.parametrize("count", [1, 8])
def test_random_number_has_the_published_form(device, count):
    replies = [json.loads(device.get(f"/random_number/{count}").payload) for _ in range(20)]
    assert all(reply.keys() == {"return", "random_number"} for reply in replies)
    assert {reply["return"] for reply in replies} == {0}
    assert 256**count / 8 < max(reply["random_number"] for reply in replies) < 256**count


def test_the_published_zephyr_request_is_answered_locally(open_server):
    """A confirmable GET with no token, whose one option is Proxy-Uri."""
    uri = b"http://127.0.0.1:6065/random_number/8"
    request = b"\x40\x01\x12\x34" + bytes([0xDD, 35 - 13, len(uri) - 13]) + uri
    with UdpDevice(open_server.enroll("--mode", "certificate")) as device:
        reply = device.exchange(request)
    assert (reply.code, reply.mid, reply.token) == (aiocoap.CONTENT, 0x1234, b"")
    assert json.loads(reply.payload)["return"] == 0


@pytest.mark.parametrize(
    ("target", "options", "code"),
    [
        ("/nothing", {}, "4.04"),
        ("", {}, "4.04"),
        ("/v1/capabilities", {}, "4.04"),
        ("/metrics", {}, "4.04"),
        ("/entropy/mixed", {"code": aiocoap.POST}, "4.05"),
        ("/entropy/mixed", {"code": aiocoap.Code(31)}, "4.05"),
        ("/.well-known/core", {"code": aiocoap.PUT}, "4.05"),
        ("/entropy/mixed", {"accept": 50}, "4.06"),
        ("/entropy/mixed", {"accept": 42, "uri_host": "x", "uri_port": 1, "observe": 0}, "2.05"),
        ("/entropy/mixed", {"if_none_match": True}, "4.02"),
        ("/entropy/mixed", {"uri_host": ""}, "4.02"),
        ("/entropy/mixed", {"uri_port": 1 << 16}, "4.02"),
        ("/entropy/mixed", {"block2": (1 << 20, False, 2)}, "4.02"),
        ("/" + "x" * 255, {}, "4.04"),
        ("/" + "x" * 256, {}, "4.02"),
        ("/entropy/mixed", {"payload": bytes(1200)}, "4.13"),
        ("/entropy/mixed", {"block2": (1, False, 2)}, "4.00"),
        ("/entropy/mixed", {"block2": (0, False, 7)}, "4.00"),
        ("/random_number/0", {}, "4.00"),
        ("/random_number/9", {}, "4.00"),
        ("", {"proxy_uri": "http://127.0.0.1/other"}, "5.05"),
        ("", {"proxy_uri": "http://[/random_number/8"}, "4.00"),
        ("/entropy/mixed", {"proxy_scheme": "http"}, "5.05"),
    ],
)
def test_each_request_gets_its_code(server, target, options, code):
    with UdpDevice(server.enroll(), mtu=1500) as device:
        assert device.get(target, **options).code.dotted == code


def test_an_unknown_elective_option_is_ignored(device):
    message = aiocoap.Message(code=aiocoap.GET, uri_path=["health"])
    message.mtype, message.mid = aiocoap.CON, 1
    message.opt.add_option(OpaqueOption(aiocoap.OptionNumber(65000), b"\xff"))
    assert device.exchange(message.encode()).code == aiocoap.CONTENT


@pytest.mark.parametrize(
    "message",
    [
        "40000007",  # a ping
        "4000000701",  # an empty message that is not empty
        "49010007" + "00" * 9,  # a token of 9 bytes
        "4401000700",  # a token that is cut
        "40010007ff",  # a marker with no payload
        "40010007f1",  # the reserved option delta
        "40010007b56162",  # an option that is cut
        "40010007b2c328",  # a path that is not UTF-8
        "40450007",  # a response to nothing
        "40200007",  # a reserved class of code
    ],
)
def test_a_bad_confirmable_message_is_reset(device, message):
    reply = device.exchange(bytes.fromhex(message))
    assert (reply.mtype, reply.code, reply.mid) == (aiocoap.RST, aiocoap.EMPTY, 7)
    assert device.get().code == aiocoap.CONTENT


def test_other_bad_messages_are_ignored(device):
    for message in ("40", "80010007", "50010007ff", "60000007", "70000007", "60010007", "70010007"):
        device.send(device.seal(bytes.fromhex(message)))
    assert device.get(token=b"next").token == b"next"


def test_a_non_confirmable_request_is_answered_once(device):
    request = coap(mtype=aiocoap.NON)
    reply = device.exchange(request)
    assert (reply.mtype, reply.mid) == (aiocoap.NON, int.from_bytes(request[2:4]))
    device.send(device.seal(request))
    assert device.get(token=b"next").token == b"next"


def test_a_non_confirmable_request_with_a_bad_option_is_not_answered(device):
    device.send(device.seal(coap(mtype=aiocoap.NON, if_none_match=True)))
    assert device.get(token=b"next").token == b"next"


def test_only_a_retransmission_to_the_same_peer_repeats_entropy(server, device):
    request = coap()
    first = device.exchange(request).payload
    assert device.exchange(request).payload == first
    assert device.exchange(request[:4] + b"TK" + request[6:]).payload != first
    with UdpDevice(server.enroll()) as other:
        assert other.exchange(request).payload != first


def test_a_message_id_may_come_round_again(device):
    request = coap()
    first = device.exchange(request).payload
    for _ in range(8):
        device.get()
    assert device.exchange(request).payload != first


def test_replies_fit_a_small_mtu_by_blocks(serve):
    server = serve("--mtu", 548)
    credentials = server.enroll()
    with UdpDevice(credentials) as device:
        blocks = [device.get("/entropy/mixed?n=600", block2=(n, False, 4)) for n in (0, 1, 1, 2)]
        assert [(len(b.payload), b.opt.block2.more) for b in blocks] == [
            *[(256, True)] * 3,
            (88, False),
        ]
        assert blocks[1].payload != blocks[2].payload
        assert device.get("/entropy/mixed?n=1024", token=bytes(8)).opt.block2.more
        assert max(device.sizes) <= 548
        pieces = [device.get("/health", block2=(n, False, 2)) for n in (0, 1)]
        assert json.loads(pieces[0].payload + pieces[1].payload)["status"] == "ok"
        assert pieces[0].opt.etag == pieces[1].opt.etag
    with Client(credentials=credentials) as client:
        assert len(client.fetch(3000)) == 3000


@pytest.mark.parametrize("exponent", [0, 1])
@pytest.mark.parametrize("target", ["/random_number/8", "/health", "/.well-known/core"])
def test_the_blocks_of_a_reply_come_from_one_body(device, target, exponent):
    def download():
        blocks = [device.get(target, block2=(0, False, exponent))]
        while blocks[-1].opt.block2.more:
            device.get("/random_number/1", block2=(0, False, 0))  # another, left unfinished
            blocks.append(device.get(target, block2=(len(blocks), False, exponent)))
        assert len(blocks) > 1
        assert len({block.opt.etag for block in blocks}) == 1
        return b"".join(block.payload for block in blocks)

    first, second = download(), download()
    if "random" in target:
        assert json.loads(first)["random_number"] != json.loads(second)["random_number"]
    else:
        assert first == second == device.get(target).payload
