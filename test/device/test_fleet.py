"""Joining by invitation, key rotation, and a server at another address."""

import dataclasses
import itertools
import json
import shutil
import threading
import time
from pathlib import Path

import pytest
from link import DOWN, UP
from odd_server import ACK, coap
from support.commands import eventually, succeeds
from test_companions import get_health

from qeaas.credentials import Credentials


class Fleet:
    def __init__(self, server):
        self.server = server

    def run(self, *command):
        return succeeds(*command, "--state", self.server.state)

    def invite(self, name="batch", *flags, uses=1):
        address = ("--host", "127.0.0.1", "--port", self.server.coaps_port)
        return Credentials.decode(self.run("invite", name, "--uses", uses, *address, *flags))

    def names(self):
        rows = json.loads(self.run("devices", "--json"))
        return sorted(row["name"] for row in rows if row["mode"] == "key")


@pytest.fixture
def fleet(serve):
    return Fleet(serve())


@pytest.fixture
def start(online):
    def power_on(credentials, flash=None, mac=1, **settings):
        environment = {"mac": f"02:00:00:00:00:{mac:02x}"}
        return online(credentials, "kem", flash, environment, **settings)

    return power_on


def stored_key(board):
    return b"".join(path.read_bytes() for path in board.flash.glob("qentropy_keys/????????"))[5:37]


def rotates(board):
    """Refills until the board has stored another key."""
    before = stored_key(board)
    eventually(lambda: board.refill(32) == "ok" and stored_key(board) != before)


def cut_the_power(board, link, number):
    """Starts a refill. The power fails as datagram `number` is on its way, and that one is lost."""
    cut = threading.Event()

    def script(datagram):
        if datagram.number == number:
            board.process.kill()
            cut.set()
        return [] if cut.is_set() else [datagram.data]

    link.seen, link.script = [], script
    board.send("refill", 32)
    assert cut.wait(60)
    board.kill()
    link.lose()


def test_a_board_joins_once_and_then_refills_as_an_enrolled_one(fleet, start, make_link):
    link = make_link(fleet.server.coaps_port)
    line = link.carry(fleet.invite())
    board = start(line, mac=0xAB)
    assert board.name().status.startswith("not joined")
    assert board.refill(32) == "ok"
    assert fleet.names() == [board.name().name] == ["batch-0200000000ab"]
    assert not any(line.invite in datagram.data for datagram in link.seen)

    again = start(line, board.flash, mac=0xAB, retransmit=5000)
    link.lose()
    assert again.refill(32) == "ok"
    eventually(lambda: len(link.seen) >= 3)
    assert [datagram.direction for datagram in link.seen] == [UP, DOWN, UP]
    assert again.channel_open(line) == "ok"
    assert get_health(again)


def test_a_later_invitation_keeps_the_boards_name(fleet, start):
    board = start(fleet.invite("first"))
    assert board.refill(32) == board.begin(fleet.invite("second")) == board.refill(32) == "ok"
    assert fleet.names() == ["first-020000000001"]


def test_a_joiner_that_claims_anothers_address_is_a_new_device(fleet, start):
    line = fleet.invite(uses=2)
    first, erased = start(line), start(line)
    assert first.refill(32) == erased.refill(32) == first.refill(32) == "ok"
    assert fleet.names() == ["batch-020000000001", "batch-020000000001-2"]
    assert stored_key(first) != stored_key(erased)


def test_a_copy_of_a_joined_boards_flash_joins_under_its_own_name(fleet, start, tmp_path):
    line = fleet.invite(uses=2)
    first = start(line)
    assert first.refill(32) == "ok"
    assert start(line, shutil.copytree(first.flash, tmp_path / "copy"), mac=2).refill(32) == "ok"
    assert fleet.names() == ["batch-020000000001", "batch-020000000002"]


def test_each_refusal_has_its_own_text(fleet, start):
    brief = fleet.invite("brief", "--expires", "1s")
    full, closed = fleet.invite("full"), fleet.invite("closed", uses=5)
    member = start(closed)
    assert start(full).refill(32) == member.refill(32) == "ok"
    fleet.run("revoke", "closed")
    time.sleep(1)
    for line, text in [
        (dataclasses.replace(full, invite=bytes(32)), "invitation unknown"),
        (full, "invitation used up"),
        (closed, "invitation closed"),
        (brief, "invitation expired"),
    ]:
        board = start(line)
        assert board.refill(32).startswith(text)
        assert board.statistics().mixed == 0
    assert member.refill(32) == "ok"
    assert len(fleet.names()) == 2


def test_a_revoked_board_does_not_join_again(fleet, start):
    line = fleet.invite(uses=5)
    board = start(line)
    assert board.refill(32) == "ok"
    fleet.run("revoke", board.name().name)
    assert eventually(lambda: board.refill(32).removeprefix("ok")).startswith("unknown or revoked")
    assert start(line, board.flash).refill(32).startswith("unknown or revoked")
    assert len(fleet.names()) == 1


@pytest.mark.parametrize("alert", [47, 51, 115, 116])
def test_a_forged_alert_costs_no_key(fleet, start, make_link, alert):
    link = make_link(fleet.server.coaps_port)
    board = start(link.carry(fleet.invite(uses=5)))
    assert board.refill(32) == "ok"
    key = stored_key(board)
    forged = bytes.fromhex("15fefd 0000 000000000000 0002 02") + bytes([alert])
    link.script = lambda datagram: [forged] if datagram.direction == DOWN else [datagram.data]
    assert board.refill(32) != "ok"
    link.lose()
    assert board.refill(32) == "ok"
    assert (stored_key(board), len(fleet.names())) == (key, 1)


def test_power_lost_at_any_datagram_of_a_join(fleet, start, make_link):
    link = make_link(fleet.server.coaps_port)
    assert start(link.carry(fleet.invite("count")), retransmit=5000).refill(32) == "ok"
    steps = len(link.seen) - 1  # the last may come after the refill has ended
    assert steps >= 7
    for number in range(steps):
        line = link.carry(fleet.invite(f"cut{number}"))
        cut_the_power(board := start(line, retransmit=5000), link, number)
        assert start(line, board.flash).refill(32) == "ok", number
    assert len(fleet.names()) == 1 + steps


def test_any_one_datagram_of_a_join_lost(fleet, start, make_link):
    link = make_link(fleet.server.coaps_port)
    for number in range(9):
        board = start(link.carry(fleet.invite(f"lost{number}")), retransmit=60)
        link.lose(number)
        assert board.refill(32) == "ok", number
    assert len(fleet.names()) == 9


@pytest.mark.parametrize("failing", [1, 2], ids=["the join secret", "the key"])
def test_a_write_that_fails_during_a_join_uses_no_extra_place(fleet, start, failing):
    board = start(fleet.invite())
    board.own_storage(failing)
    assert board.refill(32).startswith("key storage failed")
    assert len(fleet.names()) == failing - 1
    assert board.refill(32) == "ok"
    assert len(fleet.names()) == 1


@pytest.mark.parametrize("fault", ["damaged", "none"])
def test_a_board_that_cannot_tell_whether_it_has_joined_does_not_join(fleet, start, fault):
    line = fleet.invite(uses=5)
    board = start(line)
    assert board.refill(32) == "ok"
    if fault == "damaged":
        (path,) = board.flash.glob("qentropy_keys/*")
        path.write_bytes(path.read_bytes()[:-1] + b"?" if path.read_bytes()[-1:] != b"?" else b"")
    again = start(line, board.flash, **({"no_storage": 1} if fault == "none" else {}))
    assert again.refill(32).startswith("key storage failed")
    assert len(fleet.names()) == 1


def test_a_sketchs_own_key_storage_outlasts_turning_the_seeds_off(fleet, start):
    board = start(fleet.invite())
    board.own_storage(0)
    board.configure(no_storage=1)
    assert board.refill(32) == "ok"
    assert board.own_writes().writes == 2


def test_a_storage_written_for_1_0_0_still_works(fleet, boot):
    line, board = fleet.invite(), boot(build="kem")
    for _ in range(2):
        board.old_storage()
        board.wifi()
        assert board.begin(line) == board.refill(32) == "ok"
        assert board.old_storage().writes > 0
        board.restart()
    assert not (board.flash / "qentropy").exists()
    assert len(fleet.names()) == 1


def test_a_stored_key_of_format_1_opens(boot, tmp_path):
    fixture = Path(__file__).parents[1] / "fixtures/stored-key-1"
    flash = shutil.copytree(fixture / "flash", tmp_path / "old")
    board = boot(flash, build="kem", mac="02:00:00:00:00:01")
    assert board.begin((fixture / "invitation.txt").read_bytes()) == "ok"
    assert board.name().name == "batch-020000000001"


@pytest.mark.parametrize("build", ["kem", "checked", "small"])
@pytest.mark.parametrize("size", [32, 64], ids=["one round trip", "a request"])
def test_rotation_ends_the_old_key_once_the_new_one_is_used(fleet, online, make_link, build, size):
    link = make_link(fleet.server.coaps_port)
    line = link.carry(fleet.server.enroll(name="lamp"))
    board, clone = online(line, build), online(line, build, no_storage=1)
    fleet.run("rotate", "lamp")
    eventually(lambda: board.refill(size) == "ok" and stored_key(board))
    assert not any(stored_key(board) in datagram.data for datagram in link.seen)
    assert clone.refill(size) == "ok"  # as a board that cannot rotate, it goes on working

    assert online(line, build, board.flash).refill(64) == "ok"
    assert eventually(lambda: clone.refill(32).removeprefix("ok")).startswith("unknown or revoked")
    eventually(lambda: "clone" in fleet.server.log)
    assert board.channel_open(line) == board.refill(size) == "ok"
    assert get_health(board)


def test_a_joined_board_rotates_again_and_again_on_a_kept_connection(fleet, start):
    board = start(fleet.invite(), keep=True)
    assert board.refill(32) == "ok"
    name = board.name().name
    for _ in range(2):
        fleet.run("rotate", name)
        rotates(board)
        assert board.refill(32) == "ok"
    assert fleet.names() == [board.name().name] == [name]


def test_power_lost_at_any_datagram_of_a_rotation(fleet, start, make_link):
    link = make_link(fleet.server.coaps_port)
    lines = [link.carry(fleet.server.enroll(name=f"lamp{number}")) for number in range(8)]
    fleet.run("rotate", "--all")
    rotates(start(lines.pop()))
    for number, line in enumerate(lines):
        cut_the_power(board := start(line, retransmit=5000), link, number)
        again = start(line, board.flash)
        assert again.refill(32) == again.refill(64) == "ok", number
        assert stored_key(again), number


def test_a_new_key_that_cannot_be_stored_is_not_used(fleet, start):
    line = fleet.server.enroll(name="lamp")
    board = start(line)
    board.own_storage(1)
    fleet.run("rotate", "lamp")
    eventually(lambda: board.refill(32) == "ok" and board.own_writes().writes)
    assert start(line, no_storage=1).refill(64) == "ok"
    assert board.refill(32) == board.refill(32) == "ok"


def test_a_new_line_in_the_firmware_outranks_a_rotated_key(fleet, start):
    board = start(fleet.server.enroll(name="lamp"))
    fleet.run("rotate", "lamp")
    rotates(board)
    fleet.run("revoke", "lamp")
    assert board.begin(fleet.server.enroll()) == board.refill(64) == "ok"


@pytest.mark.parametrize(
    "payload", [b"", b"\x02" + bytes(32) + b"\1a", b"\x01" + bytes(32) + b"\x21" + b"a" * 33]
)
def test_a_malformed_new_key_is_ignored(online, odd_server, payload):
    def answer(request):
        if request.code.name == "POST":
            return [coap(ACK, 0x44, request.mid, request.token, payload)]
        waiting = bytes([0xE0]) + (65000 - 269).to_bytes(2)
        return [coap(ACK, 0x45, request.mid, request.token, bytes(32), waiting)]

    server = odd_server(answer)
    board = online(server.credentials())
    assert board.refill(32) == board.refill(32) == "ok"
    assert [message.code.name for message in server.received] == ["GET", "POST"] * 2
    assert stored_key(board) == b""


def test_set_address_points_the_same_key_elsewhere(online, boot, server, make_link):
    assert boot().set_address(b"127.0.0.1", 1).startswith("no server")
    dead, live = make_link(server.coaps_port, lambda _: []), make_link(server.coaps_port)
    board = online(dead.carry(server.enroll()), timeout=300)
    assert board.loop(20000, 1).results.startswith("no answer")
    for host, port in [(b"", 1), (b"x" * 254, 1), (b"localhost", 0)]:
        assert board.set_address(host, port).startswith("bad argument")
    board.configure(timeout=8000)
    assert board.set_address(b"localhost", live.port) == "ok"
    assert board.due().due
    assert board.refill(32) == "ok"


def test_one_name_serves_at_several_machines(fleet, start, make_link):
    links = [make_link(fleet.server.coaps_port) for _ in range(2)]
    board = start(links[0].carry(fleet.invite()), timeout=4000)
    assert board.add_address(b"127.0.0.1", links[1].port) == "ok"
    for down in itertools.islice(itertools.cycle([0, 1]), 2):
        links[down].script, links[1 - down].script = (lambda _: []), (lambda d: [d.data])
        assert board.refill(32) == "ok"
        assert board.statistics().server == 1 - down
        fleet.run("rotate", "--all")
        rotates(board)
    assert len(fleet.names()) == 1
