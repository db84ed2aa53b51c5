"""Properties of every parser that faces a peer or a person."""

import contextlib
import json
import zlib

import aiocoap
import pytest
from hypothesis import strategies as st
from support.device import Device, UdpDevice, coap, unusual_context
from support.fuzzing import damage, damaged, fuzz
from support.rig import Rig

from qeaas.cli.device_list import read_names
from qeaas.coap.messages import decode
from qeaas.config import FIELDS, read_config
from qeaas.credentials import GROUPS, PATHS, Credentials, CredentialsError
from qeaas.errors import QeaasError
from qeaas.service.routes import ErrorReply, requested_bytes
from qeaas.settings import Settings
from qeaas.tls import hello, records

CHARACTERS = "nN=&019 -+./\\\"'#\n\0\u0663\u00e9"
bodies = st.binary(max_size=300)
record = st.one_of(
    st.builds(
        lambda kind, middle, body: bytes([kind]) + middle + len(body).to_bytes(2) + body,
        st.sampled_from([21, 22, 26]),
        st.binary(min_size=10, max_size=10),
        bodies,
    ),
    bodies.map(lambda body: b"\x2f\x00\x01" + len(body).to_bytes(2) + body),
    bodies.map(lambda body: b"\x26\x01" + len(body).to_bytes(2) + body),
)
secret = st.binary(min_size=32, max_size=32)
blob = st.binary(min_size=1, max_size=60)
identity = st.text("abcXYZ019", min_size=1, max_size=20)
place = {
    "host": st.ip_addresses().map(str) | st.sampled_from(["a", "entropy.example.org"]),
    "port": st.integers(1, 65535),
    "path": st.sampled_from(PATHS),
    "group": st.none() | st.sampled_from(GROUPS),
    "local": st.sampled_from([None, "qeaas-0123456789ab.local"]),
}
keyed = st.builds(Credentials, **place, id=identity, key=secret, seed=secret)
credentials = st.one_of(
    keyed,
    st.builds(Credentials, **place, kem=secret.map(lambda s: s * 37), invite=st.none() | secret),
    st.builds(Credentials, **place, name=st.just("n"), ca=blob),
    st.builds(
        Credentials, **place, name=st.just("n"), ca=blob, cert=blob, certkey=blob, seed=secret
    ),
)


def with_checksum(body):
    return f"{body}crc={zlib.crc32(body.encode()):08x}"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("properties") / "file"


@pytest.fixture(scope="module")
def attacked(tmp_path_factory):
    rig = Rig(tmp_path_factory.mktemp("attacked"), max_handshakes=8)
    enrolled = rig.enroll()
    hellos = [Device(client).output()[0] for client in (enrolled, unusual_context())]
    yield rig, rig.connect(enrolled), hellos
    rig.state.close()


@fuzz(st.lists(record, max_size=8), st.integers(320, 1500))
def test_packing_and_splitting_keep_every_record(sent, mtu):
    datagrams = records.pack(sent, mtu)
    assert all(len(datagram) <= mtu for datagram in datagrams)
    assert [found for datagram in datagrams for found in records.split(datagram)] == sent


@fuzz(st.lists(record, max_size=4), record, st.integers(0))
def test_a_cut_record_is_dropped_and_those_before_it_kept(whole, last, cut):
    assert records.split(b"".join(whole) + last[: cut % len(last)]) == whole


@fuzz(st.binary(max_size=200))
def test_splitting_gives_a_prefix_of_any_datagram(datagram):
    assert datagram.startswith(b"".join(found := records.split(datagram)))
    assert all(found)


@fuzz(bodies)
def test_a_record_with_no_length_takes_the_rest(body):
    assert records.split(b"\x2b\x00\x01" + body) == [b"\x2b\x00\x01" + body]


@fuzz(keyed)
def test_inspection_agrees_with_openssl(offered):
    device = Device(offered, mtu=1500)
    (first,) = records.split(device.output()[0])
    random = device.channel.connection.client_random()
    assert hello.inspect(first) == hello.Hello(random, 0, offered.id.encode(), True)


@fuzz(st.integers(0, 1), damage(), st.integers(0, 1200))
def test_a_mangled_hello_is_not_amplified_and_harms_nobody(attacked, which, changes, length):
    rig, bystander, hellos = attacked
    for mangled in (damaged(hellos[which], changes), damaged(hellos[which], changes)[:length]):
        seen = hello.inspect(mangled)
        assert seen is None or seen.random == mangled[27:59]
        rig.wait(21)
        assert sum(map(len, rig.send([mangled]))) <= 3 * len(mangled)
        assert len(rig.table.open()) == 1
        assert rig.serves(bystander)


@fuzz(
    st.lists(
        st.text(CHARACTERS, max_size=8) | st.text("0123456789 +-_.", max_size=6).map("n={}".format),
        max_size=2,
    )
)
def test_a_query_gives_the_number_written_or_a_400(query):
    allowed = {str(n): n for n in range(1, 1025)}
    expected = 32 if not query else None
    if len(query) == 1 and query[0].startswith("n="):
        expected = allowed.get(query[0][2:].lstrip("0"))
    try:
        assert requested_bytes(query) == expected
    except ErrorReply as refusal:
        assert (refusal.reply.status, expected) == (400, None)


@pytest.fixture(scope="module")
def connected(open_server):
    with UdpDevice(open_server.enroll()) as device:
        yield device


@fuzz(damage(), st.binary(max_size=6))
def test_a_mangled_request_never_breaks_the_server(connected, changes, tail):
    mangled = damaged(coap("/entropy/mixed?n=32"), changes) + tail
    message = decode(mangled, None)
    assert message is None or mangled[4:].startswith(message.token)
    connected.send(connected.seal(mangled) + connected.seal(coap(token=b"sentinel")))
    while (reply := connected.reply()).token != b"sentinel":
        assert reply.code != aiocoap.INTERNAL_SERVER_ERROR
    assert len(reply.payload) == 32


@fuzz(credentials, st.text(" \t\r\n\"'", max_size=3), st.text(" \t\r\n\"'", max_size=3))
def test_credentials_survive_being_pasted(original, before, after):
    assert Credentials.decode(before + original.encode() + after) == original


@fuzz(credentials, st.integers(0), st.sampled_from("aA0;=-_.\u00e9\0"))
def test_a_cut_or_mistyped_line_is_refused(original, position, character):
    line = original.encode()
    at = position % len(line)
    for wrong in {line[:at], line[:at] + line[at + 1 :], line[:at] + character + line[at + 1 :]} - {
        line
    }:
        with pytest.raises(CredentialsError):
            Credentials.decode(wrong)


@fuzz(credentials, st.integers(0), st.text("aA1=;.-_ +", max_size=6))
def test_a_well_summed_line_is_valid_or_refused(original, position, text):
    fields = original.encode().split(";")[:-1]
    assert Credentials.decode(with_checksum(";".join([*fields, "later=1", ""]))) == original
    at = 1 + position % (len(fields) - 1)
    fields[at] = f"{fields[at].partition('=')[0]}={text}"
    with contextlib.suppress(CredentialsError):
        decoded = Credentials.decode(with_checksum(";".join([*fields, ""])))
        assert Credentials.decode(decoded.encode()) == decoded


@fuzz(keyed)
def test_credentials_do_not_show_their_secrets(original):
    assert repr(original.key) not in repr(original)


values = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.text(CHARACTERS, max_size=8),
    st.lists,
    max_leaves=3,
)


@fuzz(st.sampled_from(sorted(FIELDS)), values)
def test_any_value_is_a_setting_or_a_named_mistake(scratch, key, value):
    scratch.write_text(f"{key} = {json.dumps(value)}")
    try:
        assert key in vars(Settings(**read_config(scratch)))
    except QeaasError as error:
        assert key in str(error) or "line 1" in str(error) or "end of document" in str(error)


@fuzz(st.binary(max_size=40) | st.text("name,;\t\"'#=[]\\\n 1", max_size=40).map(str.encode))
def test_any_file_is_read_or_refused_by_name(scratch, content):
    scratch.write_bytes(content)
    for read in (read_config, read_names):
        try:
            assert all(name.isprintable() for name in read(scratch))
        except QeaasError as error:
            assert str(scratch) in str(error)
