"""The pool against its model, the ranges, and what stays behind in memory."""

import os
import re

import pytest
from board import Board
from hypothesis import given
from hypothesis import strategies as st
from pool_model import PoolModel

LONGS = st.integers(-(2**31), 2**31 - 1)
WORDS = st.integers(0, 2**32 - 1)
ANY = st.tuples(st.integers(1, 10), st.binary(max_size=200), st.integers(0, 300))
SMALL = st.tuples(st.just(1), st.binary(min_size=12, max_size=33), st.sampled_from([0, 96]))
ADD = ANY | SMALL


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    board = Board(tmp_path_factory.mktemp("board"))
    board.wifi()
    board.begin_local()
    yield board
    board.close()


@given(first=ADD, steps=st.lists(ADD | st.integers(0, 400), max_size=25))
def test_the_pool_is_its_model(board, first, steps):
    board.pool_clear()
    model = PoolModel()
    for step in [first, *steps, 32]:
        if isinstance(step, int):
            assert board.pool_draw(step).hex == model.draw(step).hex()
        else:
            model.add(*step)
            assert board.pool_add(*step).ready == (model.credit == 256)


@given(bound=WORDS.filter(bool), words=st.lists(WORDS, max_size=10))
def test_a_range_is_the_first_masked_word_that_fits(board, bound, words):
    masked = [word % 2 ** (bound - 1).bit_length() for word in [*words, 0]]
    assert board.range(bound, *words, 0).number == next(word for word in masked if word < bound)


@given(low=LONGS, bound=LONGS)
def test_numbers_keep_to_arduinos_bounds(board, low, bound):
    assert low <= board.between(low, bound).number < max(bound, low + 1)
    assert 0 <= board.below(bound).number < max(bound, 1)


def test_numbers_fill_their_ranges(board):
    assert {board.digit().number for _ in range(600)} == set(range(10))
    assert {board.number().number >> 30 for _ in range(200)} == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("size", "bits", "enough"), [(1, 8, 32), (1, 0, 32), (4, 2, 128), (40, 8, 32)]
)
def test_a_known_pool_escapes_by_small_inputs_between_draws(boot, size, bits, enough):
    """The observer's board is the same, but its inputs are wrong guesses."""
    victim, observer = boot(), boot()
    for each in (victim, observer):
        each.begin_local()
        each.add_entropy(bytes(32), 256)
    assert victim.random() == observer.random()
    agreed = []
    for _ in range(2 * enough):
        victim.add_entropy(os.urandom(size), bits)
        observer.add_entropy(bytes(size), bits)
        agreed.append(victim.random() == observer.random())
    # No output tells of one input, so all of them have to be guessed at once.
    assert agreed == [True] * (enough - 1) + [False] * (enough + 1)


def test_a_refill_counts_at_once_but_does_not_let_gathered_input_out(board):
    outputs = []
    for secret in (b"a", b"b"):
        board.pool_clear()
        board.pool_add(1, bytes(32), 256)
        board.pool_draw(1)
        board.pool_add(1, secret, 8)
        for refill in (b"x", b"y"):
            board.pool_add(9, refill, 0)
            outputs.append(board.pool_draw(32).hex)
    assert outputs[:2] == outputs[2:]
    assert outputs[0] != outputs[1]


def test_a_small_input_before_the_first_output_sets_clones_apart(boot):
    outputs = set()
    for serial_number in (b"1", b"2"):
        board = boot()
        board.begin_local()
        board.add_entropy(bytes(32), 256)
        board.add_entropy(serial_number, 0)
        outputs.add(board.random())
    assert len(outputs) == 2


def traces(memory, secrets):
    """Any 8 bytes in a row count."""
    return [
        s.hex() for s in secrets if any(s[i : i + 8] in memory for i in range(0, len(s) - 7, 4))
    ]


def test_memory_holds_no_earlier_output_or_key(boot):
    board, model = boot(build="mutual"), PoolModel()
    outputs = []
    for size in [32, 8, 100, 24, 300, 16]:
        if size in (32, 300):
            model.add(1, data := os.urandom(32))
            board.pool_add(1, data, 0)
        outputs.append(model.draw(size))
        assert board.pool_draw(size).hex == outputs[-1].hex()
        memory = board.memory()
        assert model.key in memory  # the search can find a secret
        assert traces(memory, outputs + model.spent_keys) == []
    board.pool_clear()
    assert traces(board.memory(), [model.key, model.chain, model.unread]) == []


def test_memory_holds_no_output_seed_or_enrolled_key_after_end(online, server):
    credentials = server.enroll()
    board = online(credentials, build="mutual", keep=True)
    outputs = [board.random(48)]
    assert board.refill(64) == "ok"
    outputs.append(board.random(48))
    memory = board.memory()
    assert credentials.key in memory
    assert traces(memory, outputs) == []
    board.end()
    assert traces(board.memory(), [*outputs, credentials.key, credentials.seed]) == []


def polynomials(memory):
    """Up to five samples of each ML-KEM vector, which is 512 numbers of 16 bits under 3329."""
    runs = re.findall(rb"(?s)(?:[^\0][\0-\x0d]|\0[\1-\x0d]){100}", memory)
    return {run[40:72] for run in runs if len(set(run)) > 60}


def test_memory_holds_no_prepared_key_once_it_is_given_up(online, server):
    board = online(server.enroll(), build="mutual")
    before = polynomials(board.memory())
    assert board.prepare(32) == "ok"
    made = polynomials(board.memory()) - before
    board.disconnect()
    left = traces(board.memory(), made)
    assert len(left) <= 5 and len(made) - len(left) >= 3  # the public vector may stay
