"""`qeaas enroll`, `token`, `devices` and `revoke`."""

import csv
import json
import os
import subprocess
from types import SimpleNamespace

import pytest
from cryptography import x509
from support.commands import QEAAS, enroll, fails, qeaas, succeeds
from support.registries import ON_BOTH, holds

from qeaas import network
from qeaas.credentials import Credentials
from qeaas.modes import HANDSHAKE_MODES

HOST = ("--host", "127.0.0.1")


def devices(state):
    return {row["name"]: row for row in json.loads(succeeds("devices", "--state", state, "--json"))}


@ON_BOTH
def test_each_mode_has_its_fields_and_fresh_secrets(state):
    first, second = enroll(state), enroll(state)
    assert (first.port, first.path, len(first.id), first.ca) == (5684, "mixed", 8, None)
    assert len({first.key, first.seed, second.key, second.seed}) == 4
    mutual = enroll(state, "--mode", "mutual", name="cellar")
    assert mutual.seed and b"cellar" not in mutual.cert
    ca = x509.load_pem_x509_certificate((state / "ca.pem").read_bytes())
    x509.load_der_x509_certificate(mutual.cert).verify_directly_issued_by(ca)
    assert not holds(state, first.seed, mutual.seed, mutual.certkey)


@pytest.mark.parametrize("mode", HANDSHAKE_MODES)
def test_credentials_know_their_mode(state, mode):
    assert enroll(state, "--mode", mode).mode is mode


@ON_BOTH
def test_certificate_mode_stores_no_device_and_names_the_flag(state):
    result = qeaas("enroll", "any", "--mode", "certificate", "--state", state, *HOST)
    assert Credentials.decode(result.out).seed is None
    assert "--allow-anonymous" in result.err
    assert devices(state) == {}


def test_before_the_first_start_the_settings_give_the_address(state, tmp_path):
    (config := tmp_path / "qeaas.toml").write_text('bind = "::1"\ncoaps-port = 7000')
    result = qeaas("enroll", "early", "--state", state, "--config", config)
    credentials = Credentials.decode(result.out)
    assert (credentials.host, credentials.port, credentials.path) == ("::1", 7000, "mixed")
    assert "--path direct" in result.err


@ON_BOTH
def test_an_enrolled_name_is_replaced_only_when_asked(state):
    first = enroll(state, name="Caf\u00e9")
    for command in (("enroll", *HOST), ("token",)):
        assert "--force" in fails(*command, " Cafe\u0301 ", "--state", state)
    assert devices(state)["Caf\u00e9"]["id"] == first.id
    second = enroll(state, "--force", name="Caf\u00e9")
    assert [row["id"] for row in devices(state).values()] == [second.id]


@ON_BOTH
def test_revoking_erases_the_key_and_frees_the_name(state, registry):
    credentials = enroll(state, name="board")
    for _ in range(2):
        succeeds("revoke", "board", "--state", state)
    assert devices(state)["board"]["revoked"]
    assert not holds(state, credentials.key)
    place = state if registry == "sqlite" else ""
    assert f"{place}. See `qeaas devices`" in fails("revoke", "bored", "--state", state)
    enroll(state, name="board")
    assert devices(state)["board"]["revoked"] is None


@pytest.mark.parametrize(
    "name", ["x'); DROP TABLE devices;--", '*/ "%s" \\', "007", "\u6e29\u5ea6", "%"]
)
@ON_BOTH
def test_a_name_stays_text(state, name):
    enroll(state, name="other")
    enroll(state, name=name)
    assert name in succeeds("devices", "--state", state)
    succeeds("revoke", name, "--state", state)
    assert {key for key, row in devices(state).items() if row["revoked"]} == {name}


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 65, "\udcff", "a\u202eb"])
def test_an_unprintable_name_is_refused(state, name):
    assert "printable" in fails("enroll", name, "--state", state, *HOST)


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (("--host", "a;b"), "DNS name"),
        (("--host", "host:5684"), "no port"),
        (("--host", "192.168.1.256"), "IP address"),
        (("--port", "0"), "1 to 65535"),
        (("--key-type", "ecdsa"), "--mode mutual"),
        (("--pem",), "--mode mutual"),
        (("--small", "--mode", "mutual"), "--mode key"),
    ],
)
def test_a_bad_flag_enrolls_nothing(state, flags, text):
    assert text in fails("enroll", "board", "--state", state, *flags)
    assert not state.exists()


@ON_BOTH
def test_names_are_listed_in_any_locale(state):
    enroll(state, name="caf\u00e9")
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert b"caf\\xe9" in subprocess.check_output(
        [*QEAAS, "devices", "--state", state], env=environment
    )


@ON_BOTH
def test_a_sketch_that_refuses_its_files_enrolls_nothing(state, tmp_path):
    (sketch := tmp_path / "Blink").mkdir()
    (sketch / "Blink.ino").touch()
    flags = ("--state", state, "--sketch", sketch, *HOST)
    assert succeeds("enroll", '*/ #error "x', *flags) == ""
    header = (sketch / "qentropy_credentials.h").read_text()
    assert "qe1;" in header and "#error" not in header
    assert "--force" in fails("enroll", "second", *flags)
    assert (sketch / "qentropy_credentials.h").read_text() == header
    assert "second" not in devices(state)


def test_the_lan_address_is_that_of_the_default_route(monkeypatch, state):
    def machine(**adapters):
        found = [
            SimpleNamespace(name=name, nice_name=name, ips=[SimpleNamespace(ip=ip) for ip in ips])
            for name, ips in adapters.items()
        ]
        monkeypatch.setattr(network.ifaddr, "get_adapters", lambda: found)

    monkeypatch.setattr(network, "_default_route_interfaces", lambda: {"wlan0"})
    wlan = [("fe80::1", 0, 3), ("2001:db8::5", 0, 0), "192.168.1.5"]
    machine(lo=["127.0.0.1"], docker0=["172.17.0.1"], eth0=["10.0.0.2"], wlan0=wlan)
    assert network.lan_addresses() == ["192.168.1.5", "10.0.0.2", "172.17.0.1", "2001:db8::5"]
    assert Credentials.decode(succeeds("enroll", "a", "--state", state)).host == "192.168.1.5"
    machine(lo=["127.0.0.1"])
    assert "--host" in fails("enroll", "b", "--state", state)


@ON_BOTH
def test_ten_thousand_devices_are_one_command(rig, tmp_path):
    (names := tmp_path / "names.txt").write_text("".join(f"meter-{n}\n" for n in range(10_000)))
    output = succeeds("enroll", "--list", names, "--state", rig.folder, *HOST)
    rows = list(csv.DictReader(output.splitlines()))
    assert len({row["credentials"] for row in rows}) == len(devices(rig.folder)) == 10_000
    assert rig.serves(rig.connect(Credentials.decode(rows[-1]["credentials"])))
    assert rig.table.open()[0].caller.device.name == rows[-1]["name"] == "meter-9999"


@ON_BOTH
def test_a_list_is_enrolled_whole_or_not_at_all(state, tmp_path):
    enroll(state, name="b")
    (names := tmp_path / "names.txt").write_text("a\nb\nc\n")
    assert "'b' is already enrolled" in fails("enroll", "--list", names, "--state", state, *HOST)
    assert list(devices(state)) == ["b"]


@ON_BOTH
def test_only_the_new_names_of_a_list_can_be_enrolled(state, tmp_path):
    kept = enroll(state, name="b")
    enroll(state, name="stolen")
    succeeds("revoke", "stolen", "--state", state)
    (names := tmp_path / "names.txt").write_text("a\nb\nstolen\nc\n")
    command = ("enroll", "--list", names, "--only-new", "--state", state, *HOST)
    result = qeaas(*command)
    assert [row["name"] for row in csv.DictReader(result.out.splitlines())] == ["a", "c"]
    assert "1 name already enrolled" in result.err and "revoked: 'stolen'" in result.err
    assert devices(state)["b"]["id"] == kept.id and devices(state)["stolen"]["revoked"]
    assert succeeds(*command) == ""


def test_the_configured_host_is_the_one_that_devices_get(state, tmp_path):
    (config := tmp_path / "qeaas.toml").write_text('host = ["qrng.example.org", "10.0.0.1"]')
    command = ("enroll", "a", "--force", "--state", state, "--config", config)
    assert Credentials.decode(succeeds(*command)).host == "qrng.example.org"
    assert Credentials.decode(succeeds(*command, *HOST)).host == "127.0.0.1"
