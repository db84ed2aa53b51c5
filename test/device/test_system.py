"""QEntropySystem.h, through the real mbedTLS and libsodium."""

import os

import pytest
from board import LIBRARIES
from link import DOWN
from support.commands import eventually

USERS = ["mbedtls", "later_cores", "sodium"]
SEED = bytes(range(32))


@pytest.fixture(params=["system", "system on core 2"])
def board(request, boot):
    return lambda **environment: boot(build=request.param, **environment)


def seeded(board, seed=SEED):
    assert board.begin_local() == board.add_entropy(seed, 256) == "ok"
    return board


@pytest.mark.parametrize("user", USERS)
def test_each_library_draws_on_the_pool_with_the_radio_off(board, user):
    board = seeded(board())
    assert board.sodium_init().error == 0
    before = board.drawn().drawn
    first, second = board.call(user), board.call(user)
    assert first.error == second.error == 0
    assert first.hex != second.hex
    assert board.drawn().drawn >= before + 64


@pytest.mark.parametrize("user", ["hook", "sodium"])
def test_either_the_pool_or_the_chip_sets_two_boards_apart(board, user):
    def output(seed, radio):
        twin = seeded(board(), seed)
        if radio:
            twin.wifi()
        return twin.call(user).hex

    assert output(SEED, radio=False) == output(SEED, radio=False)
    assert output(SEED, radio=False) != output(os.urandom(32), radio=False)
    assert output(SEED, radio=True) != output(SEED, radio=True)


@pytest.mark.parametrize("begun", [False, True])
def test_before_the_pool_is_ready_only_a_trusted_chip_will_do(board, begun):
    sound, stuck = board(), board(stuck_trng=1)
    for each in (sound, stuck):
        if begun:
            each.begin_local()
        assert each.mbedtls().error != 0
        assert each.hook().hex == "00" * 32
        each.wifi()
    assert sound.mbedtls().error == 0
    assert sound.hook().hex != sound.hook().hex
    assert stuck.mbedtls().error != 0


def test_libsodium_cannot_fail_so_it_runs_the_failure_handler(board):
    halting, curing = board(), board()
    halting.send("sodium")
    assert halting.line().startswith("QEntropy halted: not started")
    halting.kill()
    curing.handler()
    assert curing.sodium().failure.startswith("not started")
    assert curing.reply().hex != "00" * 32


@pytest.mark.parametrize("user", USERS)
def test_require_direct_does_not_stop_the_board_from_reconnecting(board, user):
    board = seeded(board())
    board.strict(1000)
    assert board.adapter().error != 0
    assert board.call(user).error == 0
    assert board.drawn().drawn >= 32


def test_the_adapter_draws_from_the_pool_or_fails(board):
    board = board()
    assert board.adapter().error != 0
    board.begin_local()
    assert board.adapter().error != 0
    board.wifi()
    first, second = board.adapter(), board.adapter()
    assert first.error == second.error == 0
    assert first.hex != second.hex
    assert board.drawn().drawn >= 32


def test_wifis_own_task_seeds_itself_during_begin_and_a_refill(boot, server, link):
    """That task holds the driver's lock. ThreadSanitizer fails the exit if locks could cross."""
    board = boot(build="system")
    board.wifi()
    board.start_wifi_task()
    eventually(lambda: board.wifi_task().seedings)
    assert board.begin(link.carry(server.enroll())) == "ok"
    link.script = lambda d: [d.data] if d.direction != DOWN or d.number > 1 else []
    before = board.wifi_task().seedings
    assert board.refill() == "ok"
    board.stop_wifi_task()
    assert board.wifi_task().seedings > before
    assert board.wifi_task().failures == 0


# No registry has Arduino Crypto, so this runs only where QENTROPY_TEST_LIBRARIES names it.
if LIBRARIES:

    def test_arduino_cryptos_generator_is_fed(board, server):
        board = board()
        assert not board.crypto().available
        board.begin(server.enroll())
        assert (board.drawn().drawn, board.crypto().available) == (32, True)
        assert not board.crypto().available
        board.crypto_loop()
        assert board.crypto().available
        board.wifi()
        assert board.refill() == "ok"
        assert board.crypto().available
