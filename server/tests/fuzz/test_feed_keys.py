"""What `qeaas feed` reads: a key that the server grants, and the file in which it keeps that."""

import json
import re

import pytest
from hypothesis import strategies as st
from support.fuzzing import damage, damaged, fuzz, json_values

from qeaas.client import ClientError
from qeaas.client.grants import read_grant
from qeaas.client.key_file import KeyFile
from qeaas.credentials import Credentials
from qeaas.errors import QeaasError

LINE = Credentials("127.0.0.1", 5684, "mixed", kem=bytes(1184), invite=bytes(32))
KEY = bytes(range(32))


@fuzz(st.sampled_from([0, 32]), damage(st.binary(max_size=8)))
def test_a_grant_is_read_by_its_format_or_refused(seed_bytes, edits):
    body = damaged(b"\1" + KEY + bytes(seed_bytes) + b"\3id7name", edits)
    match = re.fullmatch(rb"\x01(.{32}).{%d}(.)(.*)" % seed_bytes, body, re.S)
    if match and re.match(rb"[A-Za-z0-9]{%d}" % (size := match[2][0]), match[3]) and size:
        assert read_grant(body, seed_bytes)[:2] == (match[3][:size].decode(), match[1])
    else:
        with pytest.raises(ClientError):
            read_grant(body, seed_bytes)


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    path = tmp_path_factory.mktemp("feed") / "key"
    KeyFile(path, LINE).keep("id7", KEY)
    return path, json.loads(path.read_bytes())


@fuzz(
    st.dictionaries(
        st.sampled_from(["version", "origin", "id", "key", "secret"]),
        json_values("00", "id8", KEY.hex()),
        max_size=2,
    ),
    damage(),
    examples=60,
)
def test_a_key_file_gives_a_whole_key_and_secret_or_is_named(kept, changes, edits):
    path, stored = kept
    path.write_bytes(damaged(json.dumps(stored | changes).encode(), edits[2:]))
    try:
        file = KeyFile(path, LINE)
    except QeaasError as error:
        assert str(path) in str(error)
        assert KEY.hex()[8:] not in str(error)
    else:
        assert Credentials.decode(file.credentials.encode()) == file.credentials
        assert len(file.join_secret()) == 32
