"""Property tests that are seeded and short, or random for QENTROPY_FUZZ_SECONDS each."""

import functools
import os
import time

from hypothesis import given, settings
from hypothesis import strategies as st

SECONDS = float(os.environ.get("QENTROPY_FUZZ_SECONDS", 0))


def fuzz(*strategies, examples=100):
    """Like `given`. `pytest -k fuzz` selects these tests."""

    def decorate(test):
        tried = 0

        @functools.wraps(test)
        def counted(*args, **kwargs):
            nonlocal tried
            tried += 1
            test(*args, **kwargs)

        effort = {"derandomize": not SECONDS, "max_examples": 300 if SECONDS else examples}
        batch = settings(**effort)(given(*strategies)(counted))

        @functools.wraps(batch)
        def run(**fixtures):
            deadline = time.monotonic() + SECONDS
            batch(**fixtures)
            while time.monotonic() < deadline:
                batch(**fixtures)
            print(f"{test.__name__}: {tried:,} inputs")

        run.fuzz = True
        return run

    return decorate


def damage(pieces=None, reach=4000):
    """A few edits: at a place, so many bytes give way to others."""
    byte = st.binary(min_size=1, max_size=1) | st.sampled_from([b"\0", b"\1", b"\x0c", b"\xff"])
    place = st.integers(0, reach) | st.integers(-reach, -1)
    edit = st.tuples(place, st.just(1), byte)
    if pieces is not None:
        edit |= st.tuples(place, st.integers(0, 8), pieces)
    return st.lists(edit, max_size=4)


def damaged(data, edits):
    data = bytearray(data)
    for place, size, piece in edits:
        start = place % (len(data) or 1)
        data[start : start + size] = piece
    return bytes(data)


def json_values(*words):
    """Values of every type, among them those that the reader looks for."""
    text = st.sampled_from(["", "\0", "\ud800", *words]) | st.text(max_size=5)
    return st.recursive(
        st.none() | st.booleans() | st.integers(-2, 40) | st.integers() | st.floats() | text,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(text, inner, max_size=3),
        max_leaves=4,
    )
