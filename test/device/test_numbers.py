"""Numbers of every integer type, and the helpers, where `long` has 32 bits and where it has 64."""

import collections
import itertools
import string
import uuid

import pytest
from board import Board

LIMITS = {
    "i8": (-(2**7), 2**7 - 1),
    "u16": (0, 2**16 - 1),
    "i32": (-(2**31), 2**31 - 1),
    "u32": (0, 2**32 - 1),
    "i64": (-(2**63), 2**63 - 1),
    "u64": (0, 2**64 - 1),
}


@pytest.fixture(scope="module", params=["checked", "threads"], ids=["32 bits", "64 bits"])
def board(request, tmp_path_factory):
    """Its pool has a fixed input, so that no verdict below is left to chance."""
    board = Board(tmp_path_factory.mktemp("board"), request.param)
    assert board.long_bits().bits == (32 if request.param == "checked" else 64)
    yield board
    board.close()


@pytest.fixture(autouse=True)
def restart(board):
    board.end()
    board.configure(no_storage=1)
    board.begin_local()
    board.add_entropy(bytes(32), 256)


def quarters(numbers, low, bound):
    return {4 * (number - low) // (bound - low) for number in numbers}


def test_ranges_that_do_not_fit_a_long(board):
    replies = [board.as_written() for _ in range(100)]
    for name, bound in [("max", 2**32 - 1), ("hex", 2**32 - 1), ("shifted", 2**31)]:
        assert quarters((getattr(reply, name) for reply in replies), 0, bound) == {0, 1, 2, 3}


def test_one_bound_of_each_type(board):
    for kind, (least, most) in LIMITS.items():
        numbers = [int(board.typed_below(kind, most).number) for _ in range(100)]
        assert quarters(numbers, 0, most) == {0, 1, 2, 3}, kind
        assert board.typed_below(kind, least).number == board.typed_below(kind, 1).number == "0"


def test_each_pair_of_types(board):
    def between(low, bound):
        number = int(board.typed_between(low_kind, low, bound_kind, bound).number)
        # No type has both these ends. The result is then right once it is stored in a signed one.
        return number - 2**64 if low < 0 and bound_kind == "u64" and number >= 2**63 else number

    for low_kind, bound_kind in itertools.product(LIMITS, repeat=2):
        least, most = LIMITS[low_kind][0], LIMITS[bound_kind][1]
        top = min(most, 2**63) if least < 0 else most
        numbers = [between(least, top) for _ in range(100)]
        assert quarters(numbers, least, top) == {0, 1, 2, 3}, (low_kind, bound_kind)
        low = max(least, -2)
        assert {between(low, 3) for _ in range(100)} == set(range(low, 3)), (low_kind, bound_kind)
        empty = LIMITS[low_kind][1], LIMITS[bound_kind][0]
        assert between(*empty) == empty[0], (low_kind, bound_kind)


def test_a_signed_zero_before_the_largest_bound(board):
    numbers = [int(board.typed_between("i32", 0, "u64", 2**64 - 1).number) for _ in range(100)]
    assert quarters(numbers, 0, 2**64) == {0, 1, 2, 3}


def test_a_range_that_no_type_can_hold_is_a_failure(boot):
    board = boot()
    board.wifi()
    board.begin_local()
    board.send("typed_between", "i32", -2, "u64", 2**64 - 1)
    assert board.line().startswith("QEntropy halted: bad argument")
    board.kill()


def test_a_float_is_one_of_2_to_the_24_equal_steps(board):
    scaled = [float(board.float().scaled) for _ in range(200)]
    assert all(value.is_integer() for value in scaled)
    assert quarters(scaled, 0, 2**24) == {0, 1, 2, 3}
    assert {value % 4 for value in scaled} == {0, 1, 2, 3}


def test_a_uuid_has_version_4_and_122_free_bits(board):
    texts = [board.uuid(37).text for _ in range(60)]
    values = [uuid.UUID(text) for text in texts]
    assert [str(value) for value in values] == texts
    assert {(value.version, value.variant) for value in values} == {(4, uuid.RFC_4122)}
    assert sum(len({value.int >> bit & 1 for value in values}) == 2 for bit in range(128)) == 122
    assert len(board.uuid(50).text) == 36


def test_a_token_is_even_over_its_alphabet(board):
    counts = collections.Counter(board.token(62_001, b"").text)
    assert set(counts) == set(string.ascii_letters + string.digits)
    assert counts.total() == 62_000
    # A remainder would give eight of the characters 1,211 each.
    assert 850 < min(counts.values()) <= max(counts.values()) < 1150
    assert set(board.token(100, b"01").text) == {"0", "1"}


@pytest.mark.parametrize(
    ("command", "error"),
    [
        (("uuid", 36), "bad argument"),
        (("token", 1, b""), "bad argument"),
        (("token", 9, b"a"), "bad alphabet"),
        (("token", 9, b"abca"), "bad alphabet"),
        (("token", 9, "aé".encode()), "bad alphabet"),
    ],
)
def test_a_bad_request_leaves_the_text_empty(board, command, error):
    reply = board.call(*command)
    assert (reply.status.partition(":")[0], reply.text) == (error, "")


def test_no_text_without_a_ready_pool(board):
    board.end()
    for reply in (board.uuid(37), board.token(9, b"")):
        assert (reply.status.partition(":")[0], reply.text) == ("not started", "")
