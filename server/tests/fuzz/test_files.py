"""Files that people write or capture: lists, settings, credentials, tokens and samples."""

import csv
import io
import json
import random
import textwrap
import tomllib

import pytest
from hypothesis import strategies as st
from support.commands import qeaas
from support.fuzzing import damage, damaged, fuzz

from qeaas.cli.device_list import read_names
from qeaas.cli.spreadsheet import as_cell
from qeaas.config import read_config
from qeaas.errors import QeaasError
from qeaas.state.enrolment import device_name
from qeaas.textfile import read_token

ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])
WORDS = ["name", "Device", "total", "sep=", "```", "---", "a", "b7", "\u00e9", "\ufeff", "\xa0"]
PIECES = st.sampled_from([*WORDS, *",;\t|\"'#=+@ \\[]{}.\n\r\0", '"""', "'''", "\\u", "\\n"])
SOUP = st.lists(PIECES, max_size=25).map("".join)
CELL = st.text("ab7\u00e9 ,;|\"'#=+-@", max_size=6)
NAMES = st.lists(CELL.map(lambda text: device_name(f"{text}7")), min_size=1, unique=True)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "file"


def read_or_none(read, file):
    try:
        return read(file)
    except QeaasError as error:
        assert str(file) in str(error)
        return None


@fuzz(NAMES, CELL, st.sampled_from(",;\t"), st.booleans(), ENCODINGS, LINE_ENDS, examples=60)
def test_a_table_gives_its_names_or_a_refusal(file, names, note, delimiter, first, encoding, end):
    names = [name for name in names if name[0] not in "'=#"] or ["a"]  # those have their escapes
    rows = [["name", "note"], *([name, note] for name in names)]
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=end)
    writer.writerows(row[:: 1 if first else -1] for row in rows)
    file.write_bytes(text.getvalue().encode(encoding))
    if not note.strip().startswith("#"):  # at the start of a row, that is a comment
        assert read_or_none(read_names, file) in (names, None)


@fuzz(NAMES, examples=60)
def test_names_that_we_export_come_back(file, names):
    file.write_text("".join(f"{as_cell(name)},key\n" for name in ["name", *names]), "utf-8")
    assert read_names(file) == names


@fuzz(SOUP, ENCODINGS, damage())
def test_any_text_is_read_or_refused_by_name(file, text, encoding, edits):
    file.write_bytes(damaged(text.encode(encoding), edits[3:]))
    names = read_or_none(read_names, file) or []
    assert list(dict.fromkeys(map(device_name, names))) == names
    token = read_or_none(read_token, file)
    assert token is None or (token.isascii() and token.isprintable() and token)
    read_or_none(read_config, file)


@fuzz(st.sampled_from(['"', "'", '"""', "'''"]), SOUP, SOUP, ENCODINGS, LINE_ENDS)
def test_a_setting_means_what_toml_says(file, quote, value, comment, encoding, end):
    text = f"upstream-type = {quote}a{value}a{quote} #{comment}\nrate = 5\n"
    file.write_bytes(text.replace("\r", "").replace("\n", end).encode(encoding))
    read = read_or_none(read_config, file)
    try:
        table = tomllib.loads(text.replace("\r", ""))
    except tomllib.TOMLDecodeError:
        return
    if len(table) == 2 and min(table["upstream-type"]) >= " ":  # or it is taken for a path
        assert read == {"upstream_type": table["upstream-type"].strip(), "rate": 5}


@pytest.fixture(scope="module")
def line(open_server):
    return open_server.enroll("--mode", "kem").encode()


@fuzz(SOUP, SOUP, st.integers(8, 2000), ENCODINGS, st.none() | st.integers(0, 1500), examples=20)
def test_credentials_are_found_whole_in_any_text(file, line, before, after, width, encoding, lost):
    kept = line if lost is None else line[:lost] + line[lost + 1 :]
    text = f"{before}\n{textwrap.fill(kept, width)}\n{after}".replace("\0", "")
    file.write_bytes(f"# {text}".encode(encoding))
    result = qeaas("fetch", "--credentials", file)
    assert (result.status, len(result.out.strip())) == ((0, 64) if lost is None else (1, 0))
    assert line[200:220] not in result.err


@fuzz(
    st.integers(0, 1 << 32),
    st.integers(0, 3 << 16) | st.integers(-300, 300).map(lambda near: (2 << 16) + near),
    st.sampled_from([0.5, 2, 5, 7]),
    st.none() | st.tuples(st.floats(0, 1), st.binary(min_size=1, max_size=600)),
    examples=12,
)
def test_a_capture_passes_unless_it_is_short_or_has_a_stretch_that_loops(
    file, seed, size, claim, fault
):
    sample = bytearray(random.Random(seed).randbytes(size))
    if fault:
        start = int(fault[0] * max(0, size - 4096))
        sample[start : start + 4096] = (fault[1] * 4096)[: min(4096, size)]
    file.write_bytes(sample)
    result = qeaas("check", file, "--json", "--min-entropy", claim)
    if size < 1 << 16:
        assert (result.status, "too few" in result.err) == (1, True)
    else:
        report = json.loads(result.out)
        assert (report["bytes"], report["passed"], result.status) == (size, not fault, bool(fault))
        assert 0 <= report["estimate"] <= 8
