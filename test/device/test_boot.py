"""Readiness, the stored seed, deep sleep, and two boots that must never agree."""

import dataclasses
import json
import os
import shutil
from pathlib import Path

import pytest
from link import DOWN, UP
from odd_server import content
from support.commands import REPOSITORY

from qeaas.credentials import Credentials

FIXTURES = Path(__file__).parents[1] / "fixtures"
WEAK = {"weak_trng": 1}
OFFLINE = Credentials("127.0.0.1", 5684, "mixed", id="unused", key=bytes(32), seed=bytes(32))


def slots(board):
    return [path.read_bytes() for path in sorted(board.flash.glob("qentropy/seed?"))]


def test_no_output_before_begin_or_after_end(boot):
    board = boot()
    board.wifi()
    assert board.refusal().startswith("not started")
    assert board.begin_local() == "ok"
    assert board.random() != bytes(32)
    board.end()
    assert board.refusal().startswith("not started")


@pytest.mark.parametrize("stopped", [False, True], ids=["never on", "stopped behind the core"])
def test_not_ready_without_radio_or_seed(boot, stopped):
    board = boot()
    if stopped:
        board.wifi()
        board.wifi_stop()
    assert board.begin_local() == "ok"
    assert board.refusal().startswith("not ready")
    assert slots(board) == []
    board.wifi()
    assert board.random() != bytes(32)
    assert len(slots(board)) == 2


def test_no_handshake_before_the_pool_is_ready(boot, server, link):
    board = boot()
    board.wifi()
    board.wifi_stop()
    credentials = link.carry(server.enroll("--mode", "certificate"))
    assert board.begin(credentials) == board.channel_open(credentials) == "ok"
    assert board.refill(32).startswith("not ready")
    assert board.channel_send(b"ping").status.startswith("not ready")
    assert link.seen == []


def test_credit_is_capped_at_8_bits_a_byte(boot):
    board = boot()
    board.begin_local()
    assert board.add_entropy(os.urandom(31), 100000) == board.add_entropy(os.urandom(64), 7) == "ok"
    assert board.refusal().startswith("not ready")
    board.add_entropy(os.urandom(1), 1)
    assert board.ready().ready


@pytest.mark.parametrize("radio", [False, True], ids=["by the ADC", "by the radio"])
def test_chip_noise_makes_a_board_ready_unless_the_generator_sticks(boot, radio):
    boards = [boot(), boot(), boot(stuck_trng=1)]
    for board in boards:
        assert board.chip_noise().startswith("not started")
        if radio:
            board.wifi()
        board.begin_local()
    assert boards[0].chip_noise() == boards[1].chip_noise() == "ok"
    assert len(slots(boards[0])) == 2
    assert boards[0].random() != boards[1].random()
    assert boards[2].chip_noise().startswith("no chip noise")
    assert boards[2].refusal().startswith("not ready")
    assert boards[2].statistics().local == 0


def test_begin_in_a_global_constructor_is_ready_in_setup(boot, server):
    board = boot(early=server.enroll().encode())
    outputs, stored = set(), set()
    for reset in ("restart", "restart", "sleep", "sleep"):
        early = board.early()
        assert early.begun == "ok"
        assert early.drawn == "ok" if len(outputs) == 3 else "wait for setup()" in early.drawn
        outputs.add(board.random())
        stored.update(slots(board))
        board.call(reset)
    assert (len(outputs), len(stored)) == (4, 3)
    board.wifi()
    assert board.refill(32) == "ok"


def test_a_number_before_readiness_halts(boot):
    board = boot()
    board.begin_local()
    board.send("digit")
    assert board.line().startswith("QEntropy halted: not ready")
    board.kill()


def test_a_failure_handler_may_cure_the_cause(boot):
    board = boot()
    board.configure(handler=1)
    board.begin_local()
    assert board.digit().failure.startswith("not ready")
    assert 0 <= board.reply().number < 10


def test_the_first_secret_starts_a_board_once_and_the_seed_after_that(boot, server):
    credentials = server.enroll()
    board = boot()
    outputs, stored = set(), set()
    for number in range(6):
        assert (board.begin(credentials) if number % 2 == 0 else board.begin_local()) == "ok"
        stored.update(slots(board))  # before any output
        outputs.add(board.random())
        assert board.restart().booted
    assert len(outputs) == len(stored) == 6


@pytest.mark.parametrize("fault", ["unwritable", "none", "damaged", "dropped by NVS"])
def test_a_seed_that_cannot_be_replaced_earns_nothing(boot, server, fault):
    credentials = server.enroll()
    board = boot()
    board.begin(credentials)
    for path in board.flash.glob("qentropy/seed?"):
        if fault == "unwritable":
            path.with_suffix(".new").mkdir()
        elif fault == "damaged":
            path.write_bytes(bytes(40))
        elif fault == "dropped by NVS":
            path.unlink()
    board.restart()
    if fault == "none":
        board.configure(no_storage=1)
    assert board.begin(credentials) == "ok"
    assert board.refusal().startswith("not ready")
    board.wifi()
    assert board.ready().ready


def test_refills_reach_the_flash_but_not_every_time(online, server):
    board = online(server.enroll())
    at_boot = slots(board)
    assert board.refill(32) == "ok"
    refilled = slots(board)
    assert board.refill(32) == "ok"
    assert at_boot != refilled == slots(board)


@pytest.mark.parametrize("reset", ["sleep", "restart"])
@pytest.mark.parametrize("gain", ["TRNG", "addEntropy", "source", "failed refill"])
def test_fresh_entropy_outlives_the_boot(boot, serve, gain, reset):
    refused = gain == "failed refill"
    credentials = serve().enroll("--path", "direct") if refused else OFFLINE
    outputs = set()
    for board in (boot(**WEAK) if refused else boot() for _ in range(2)):
        board.begin(credentials)
        if gain == "addEntropy":
            board.add_entropy(os.urandom(32), 256)
        elif gain == "source":
            board.add_source(7)
        else:
            board.wifi()
            assert board.refill(32).startswith("no direct") if refused else board.ready().ready
        board.call(reset)
        board.begin(credentials)
        outputs.add(board.random())
    assert len(outputs) == 2


def test_deep_sleep_spares_the_flash_and_never_repeats(boot, server):
    credentials = server.enroll()
    board = boot()
    board.begin(credentials)
    stored = slots(board)
    outputs = {board.random()}
    for _ in range(10):
        assert board.sleep().booted
        assert board.begin(credentials) == "ok"
        outputs.add(board.random())
    assert slots(board) == stored
    board.restart()  # the power fails
    board.begin(credentials)
    assert len(outputs | {board.random()}) == 12


def test_cloned_flash_parts_ways_when_the_radio_comes_on(boot, server, tmp_path):
    original = boot()
    original.begin(server.enroll())
    twins = [boot(shutil.copytree(original.flash, tmp_path / name)) for name in "ab"]
    for twin in twins:
        twin.begin_local()
    assert twins[0].random() == twins[1].random()  # the limit that the manual states
    for twin in twins:
        twin.wifi()
    assert twins[0].random() != twins[1].random()


@pytest.mark.parametrize("environment", [{}, WEAK], ids=["TRNG", "stored seed alone"])
def test_two_boots_with_one_libc_seed_send_different_key_shares(
    boot, server, link, tmp_path, environment
):
    credentials = link.carry(server.enroll())
    shares, outputs = set(), set()
    for number in range(2):
        board = boot(tmp_path / f"board{0 if environment else number}", **environment)
        board.seed_libc()
        board.wifi()
        board.begin(credentials)
        outputs.add(board.random())
        link.lose()
        assert board.refill(32) == "ok"
        hello = next(data for data in link.sent(UP) if len(data) > 800)
        start = hello.index(bytes.fromhex("0200 0320")) + 4  # ML-KEM-512, 800 bytes
        shares.add(hello[start : start + 800])
    assert len(shares) == len(outputs) == 2


def test_a_server_that_sends_zeros_cannot_make_two_boots_agree(online, odd_server, tmp_path):
    server = odd_server(lambda request: [content(request, bytes(1024))])
    credentials = server.credentials(seed=os.urandom(32))
    outputs = set()
    for _ in range(3):
        board = online(credentials, flash=tmp_path / "board", environment=WEAK)
        assert board.refill(1024) == "ok"
        outputs.add(board.random())
    assert len(outputs) == 3


def test_a_replayed_exchange_is_refused(online, link, credentials, tmp_path):
    options = {"flash": tmp_path / "board", "environment": WEAK}
    first = online(link.carry(credentials), **options)
    assert first.refill(32) == "ok"
    recording = link.sent(DOWN)

    def replay(_):
        for data in recording:
            link.to_device(data)
        return []

    link.script = replay
    second = online(link.carry(credentials), timeout=1000, **options)
    assert second.refill(32) != "ok"
    assert second.statistics().mixed == second.statistics().direct == 0
    assert first.random() != second.random()


def test_a_stored_seed_of_format_1_opens(boot, tmp_path):
    board = boot(shutil.copytree(FIXTURES / "1.0.0/flash", tmp_path / "old"))
    assert board.begin_local() == "ok"
    assert board.ready().ready


def test_credentials_of_format_1_open_a_state_folder_of_format_1(online, serve, tmp_path):
    release = REPOSITORY / "server/tests/fixtures/1.0.0"
    server = serve("--allow-anonymous", state=shutil.copytree(release / "state", tmp_path / "old"))
    lines = json.loads((release / "clients.json").read_text())
    for kind in ("key", "ml-dsa", "ecdsa", "anonymous"):
        board = online(lines[kind].encode(), build="mutual")
        stored = Credentials.decode(lines[kind])
        moved = dataclasses.replace(stored, port=server.coaps_port, path="mixed")
        assert board.begin(moved) == board.refill(64) == "ok"
