"""POST /join, on running servers."""

import dataclasses
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import aiocoap
from hypothesis import given
from hypothesis import strategies as st
from support.board import ask_to_join, invite, join, join_request, joiner, patiently, post, refills
from support.commands import eventually, succeeds
from support.device import UdpDevice
from support.registries import ON_BOTH, ON_SQLITE, locked

from qeaas.service.joining import read_request

pytestmark = ON_BOTH

SECRET = bytes(range(32))


def names(server, start):
    rows = json.loads(succeeds("devices", "--json", "--state", server.state))
    return sorted(row["name"] for row in rows if row["name"].startswith(f"{start}-"))


@given(st.binary(max_size=80) | st.binary(min_size=70, max_size=70).map(b"\1".__add__))
def test_a_request_is_read_whole_or_not_at_all(payload):
    request = read_request(payload)
    assert (request is not None) == (len(payload) == 71 and payload[0] == 1)
    if request:
        assert (b"".join(request), list(map(len, request))) == (payload[1:], [32, 6, 32])


def test_a_board_joins_and_refills_under_its_own_name(server):
    own, name = join(invite(server, "first"))
    assert name == "first-02000000000a"
    assert refills(own)
    assert names(server, "first") == [name]


def test_a_claimed_address_takes_over_nothing(server):
    invitation = invite(server, "twins", "--uses", 2)
    (one, name), (other, other_name) = join(invitation), join(invitation)
    assert other_name == f"{name}-2"
    assert one.key != other.key
    assert refills(one)
    assert refills(other)


def test_a_lost_reply_costs_no_place_even_once_the_invitation_is_closed(server):
    invitation, secret = invite(server, "lost", "--uses", 1), os.urandom(32)
    first, name = join(invitation, secret)
    server.revoke("lost")
    again, same_name = join(invitation, secret)
    assert (again.id, again.key, same_name) == (first.id, first.key, name)
    assert again.seed != first.seed
    assert refills(again)
    assert ask_to_join(invitation, secret).code == aiocoap.NOT_ACCEPTABLE


def test_a_repeated_request_gets_the_same_reply(server):
    invitation = invite(server, "repeat")
    with joiner(invitation) as device:
        request = join_request(invitation)
        assert device.exchange(request).payload == device.exchange(request).payload


def test_each_refusal_has_its_own_code_text_and_line_in_the_log(serve):
    server = serve()
    expired = invite(server, "brief", "--expires", "1s")
    closed, full = invite(server, "shut"), invite(server, "full", "--uses", 1)
    server.revoke("shut")
    server.revoke(join(full, SECRET)[1])
    replies = {
        "4.01": ask_to_join(dataclasses.replace(full, invite=bytes(32))),
        "4.03": ask_to_join(closed),
        "4.09": ask_to_join(full),
        "4.06": ask_to_join(full, SECRET),
    }
    with joiner(full) as device:
        replies["4.00"] = device.exchange(post("/join", b"\2" + bytes(70)))
    time.sleep(1)
    replies["4.12"] = ask_to_join(expired)
    assert [reply.code.dotted for reply in replies.values()] == list(replies)
    assert len({reply.payload for reply in replies.values()}) == 6
    lines = [line for line in server.log.splitlines() if "Refused a join from 127.0.0.1" in line]
    assert len({line.split(": ", 1)[1] for line in lines}) == 6
    assert "shut" in lines[1]
    assert server.metric("refusals_total", reason="join") == 6


@ON_SQLITE
def test_guessing_is_slowed_for_that_address_alone(serve):
    server = serve("--workers", 2)
    invitation = invite(server)

    def guess():
        reply = ask_to_join(dataclasses.replace(invitation, invite=os.urandom(32)))
        codes.append(reply.code.dotted)
        return reply.code.dotted == "4.29" and reply

    codes = []
    assert eventually(guess).opt.max_age >= 1
    assert set(codes[:16]) == {"4.01"}
    elsewhere = joiner(invitation, source="127.0.0.2")
    with elsewhere:
        assert patiently(elsewhere, lambda: join_request(invitation)).code == aiocoap.CREATED


@ON_SQLITE
def test_a_joiner_gets_nothing_else_unless_anyone_may(server, open_server):
    with joiner(invite(server, "nosy")) as device:
        for target in ("/entropy/mixed", "/health", "/.well-known/core", "/key", "/nothing"):
            assert device.get(target).code == aiocoap.UNAUTHORIZED
        assert device.get("/join").code == aiocoap.METHOD_NOT_ALLOWED
    with joiner(invite(open_server, "nosy")) as device:
        assert device.get().code == aiocoap.CONTENT
        assert device.exchange(post("/key")).code == aiocoap.NOT_FOUND


def test_only_a_joiners_connection_has_the_route(server):
    request = join_request(invite(server, "inside"))
    with UdpDevice(server.enroll()) as device:
        assert device.exchange(request).code == aiocoap.NOT_FOUND


@ON_SQLITE
def test_the_longest_name_fits_the_smallest_datagram(serve):
    invitation = invite(serve("--mtu", 256), "\u6e29" * 24)
    with joiner(invitation, mtu=256) as device:
        assert patiently(device, lambda: join_request(invitation)).code == aiocoap.CREATED
        assert max(device.sizes) <= 256


def test_workers_give_out_each_place_once_and_all_know_each_key_at_once(serve):
    server = serve("--workers", 3)
    invitation = invite(server, "rush", "--uses", 8)
    with ThreadPoolExecutor(6) as pool:
        secrets = [os.urandom(32) for _ in range(12)]
        replies = list(pool.map(lambda secret: ask_to_join(invitation, secret), secrets * 2))
    assert sorted(reply.code.dotted for reply in replies) == ["2.01"] * 16 + ["4.09"] * 8
    assert len(names(server, "rush")) == 8
    own, _ = join(invite(server, "late"))
    assert all(refills(own) for _ in range(12))


def test_a_locked_registry_delays_the_joiner_and_nobody_else(serve):
    server = serve()
    invitation, enrolled = invite(server, "batch", "--uses", 1), server.enroll()
    with locked(server.state), joiner(invitation) as device:
        device.send(device.seal(join_request(invitation, SECRET)))
        assert refills(enrolled)
        reply = device.reply()
    assert (reply.code, reply.opt.max_age) == (aiocoap.SERVICE_UNAVAILABLE, 2)
    assert refills(join(invitation, SECRET)[0])


def test_a_server_killed_at_any_step_strands_no_board(serve):
    """Four boards have got to four steps when it dies, and then start again with what they kept."""
    server = serve()
    invitation = invite(server, "batch", "--uses", 4)
    secrets = [os.urandom(32) for _ in range(4)]
    with joiner(invitation), joiner(invitation) as asking:
        unstored, _ = join(invitation, secrets[2])
        stored, _ = join(invitation, secrets[3])
        asking.send(asking.seal(join_request(invitation, secrets[1])))
        server.stop(signal.SIGKILL)
    port = serve().coaps_port
    boards = [join(dataclasses.replace(invitation, port=port), each)[0] for each in secrets[:3]]
    assert boards[2].key == unstored.key
    assert all(map(refills, [*boards, dataclasses.replace(stored, port=port)]))
    assert len(names(server, "batch")) == 4
