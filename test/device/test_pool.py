"""The pool against its model, the ranges, and what stays behind in memory."""

import os

import pytest
from board import Board
from hypothesis import given
from hypothesis import strategies as st
from pool_model import PoolModel

LONGS = st.integers(-(2**63), 2**63 - 1)
WORDS = st.integers(0, 2**32 - 1)
ADD = st.tuples(st.integers(1, 10), st.binary(max_size=200), st.integers(0, 300))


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
