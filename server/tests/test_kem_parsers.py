"""What reads a KEM hello before OpenSSL does, on any input."""

import pytest
from cryptography.hazmat.primitives.asymmetric.mlkem import MLKEM768PrivateKey
from hypothesis import strategies as st
from support.device import hello_record
from support.fuzzing import fuzz

from qeaas.dtls.fragments import Fragments
from qeaas.tls import cobs, hello
from qeaas.tls.hello import Fragment
from qeaas.tls.kem import ServerKem, purpose_of

KEM = ServerKem(MLKEM768PrivateKey.generate())
RUNS = st.lists(st.sampled_from([0, 1, 7, 253, 254, 255, 508]), min_size=1, max_size=6)
DATA = st.binary() | RUNS.map(lambda runs: b"\0".join(b"x" * run for run in runs))


@pytest.mark.parametrize(
    ("data", "stuffed"),
    [
        ("", "01"),
        ("00", "0101"),
        ("11220033", "0311220233"),
        ("11000000", "0211010101"),
        ("07" * 255, "ff" + "07" * 254 + "0207"),
        ("07" * 254 + "00", "ff" + "07" * 254 + "0101"),
    ],
)
def test_cobs_has_the_standard_form(data, stuffed):
    assert cobs.encode(bytes.fromhex(data)).hex() == stuffed
    assert cobs.decode(bytes.fromhex(stuffed)).hex() == data


def test_cobs_takes_both_endings_of_a_full_block():
    full = b"\xff" + b"x" * 254
    assert cobs.decode(full) == cobs.decode(full + b"\1") == b"x" * 254


@fuzz(DATA)
def test_cobs_gives_back_what_went_in(data):
    stuffed = cobs.encode(data)
    assert 0 not in stuffed
    assert len(data) < len(stuffed) <= len(data) + len(data) // 254 + 1
    assert cobs.decode(stuffed) == data


@fuzz(st.binary())
def test_cobs_reads_nothing_that_it_would_not_write(stuffed):
    data = cobs.decode(stuffed)
    assert data is None or cobs.encode(data) in (stuffed, stuffed + b"\1")


@fuzz(st.sampled_from([b"K", b"J", b"k"]), st.binary(max_size=40), st.integers(1086, 1090))
def test_only_a_whole_ciphertext_gives_a_key(prefix, start, size):
    identity = prefix + cobs.encode(start.ljust(size, b"x"))
    assert (KEM.key_for(identity) is not None) == (size == 1088)
    if size == 1088:
        assert (purpose_of(identity) is None) == (prefix == b"k")
    assert purpose_of(prefix + start) is None


@fuzz(st.binary(min_size=40, max_size=300), st.data())
def test_fragments_join_in_any_order_and_with_any_overlap(body, data):
    cuts = sorted(data.draw(st.sets(st.integers(35, len(body) - 2), min_size=1)))
    overlap = data.draw(st.integers(0, 1))
    pieces = [(a, body[a : b + overlap]) for a, b in zip([0, *cuts], [*cuts, 300], strict=True)]
    fragments, joined = Fragments(1), []
    for offset, piece in data.draw(st.permutations(pieces)):
        record = hello_record(piece, len(body), offset=offset)
        joined.append(fragments.add(("a", 1), hello.fragment_of_first(record), 0))
    (whole,) = filter(None, joined)
    assert hello.in_one_record(whole.body, record) == hello_record(body, len(body))


@fuzz(
    st.lists(
        st.tuples(
            st.integers(0, 3),
            st.builds(Fragment, st.integers(0, 6), st.integers(0, 7), st.binary(max_size=6)),
        )
    )
)
def test_any_fragments_take_bounded_room_and_give_only_whole_hellos(arrivals):
    fragments, seen = Fragments(2), {}
    for now, (port, fragment) in enumerate(arrivals):
        places = seen.setdefault((port, fragment.total), set())
        places.update(range(fragment.offset, fragment.offset + len(fragment.data)))
        if joined := fragments.add(("a", port), fragment, now):
            assert len(joined.body) == fragment.total
            assert places >= set(range(fragment.total))
        assert len(fragments) <= 2


@fuzz(st.binary(max_size=60), st.integers(0, 1 << 14), st.integers(0, 2), st.integers(0, 90))
def test_a_fragment_is_read_only_from_a_first_hello_of_bounded_size(piece, total, sequence, cut):
    record = hello_record(piece, total, sequence=sequence)
    fits = piece and sequence == 0 and len(piece) != total <= 8192 and cut >= len(record)
    assert hello.fragment_of_first(record[:cut]) == (Fragment(total, 0, piece) if fits else None)
