"""Each version's Python client and command against the other's server and state folder."""

import dataclasses
import re
import sys
from pathlib import Path

import pytest
from release import MODES, OldServer, old_python, old_qeaas, output_of
from support.commands import eventually, succeeds

from qeaas.client import Client, ClientError


@pytest.mark.parametrize(
    ("client", "serving"), [("old", "server"), ("new", "old_server"), ("new", "server")]
)
def test_a_program_for_1_0_0_works_in_every_mode(request, line_from, client, serving):
    server = request.getfixturevalue(serving)
    python = old_python() if client == "old" else (sys.executable,)
    lines = [line_from(server, mode).encode() for mode in MODES]
    program = Path(__file__).with_name("program.py")
    assert output_of(*python, program, server.https_url, server.token, server.ca, *lines) == "401"


def test_the_old_client_is_the_old_one():
    assert output_of(*old_python(), "-c", "import qeaas.client as c; print(c.__all__)") == str(
        ["AsyncClient", "Client", "ClientError", "Refused", "Response"]
    )


def test_fetch_of_each_version_asks_the_other(server, old_server, line_from, tmp_path):
    for command, other in ((old_qeaas, server), (succeeds, old_server)):
        (tmp_path / "line").write_text(line_from(other, "key").encode())
        assert len(command("fetch", "--credentials", tmp_path / "line", "--path", "direct")) == 64
    assert len(succeeds("fetch", "--state", old_server.state, "-n", 5)) == 10


def test_an_old_server_is_no_server_for_kem_mode_here_either(server, old_server):
    line = dataclasses.replace(server.enroll("--mode", "kem"), port=old_server.coaps_port)
    with pytest.raises(ClientError), Client(credentials=line, timeout=2) as client:
        client.fetch()


@pytest.mark.parametrize(
    "command", ["serve", "enroll", "token", "devices", "revoke", "fetch", "check"]
)
def test_every_flag_is_still_there(command):
    def flags(text):
        return set(
            re.findall(r"(?<=[\[ ])--?[a-z][a-z-]*[a-z]?(?=[\], ])", text.partition("\n\n")[0])
        )

    old = flags(old_qeaas(command, "--help"))
    assert {"-h"} < old <= flags(succeeds(command, "--help"))


@pytest.mark.parametrize("near", ["old", "new"])
def test_each_server_can_draw_on_the_other(near, server, old_server, serve, cleanup, tmp_path):
    far = server if near == "old" else old_server
    (token := tmp_path / "token").write_text(far.token)
    flags = ("--source", f"qrng-api:{far.https_url}", "--upstream-token-file", token)
    flags += ("--upstream-ca", far.ca)
    relay = (
        cleanup.enter_context(OldServer(tmp_path / "state", *flags))
        if near == "old"
        else serve(*flags)
    )
    with relay.https(timeout=60) as client:
        eventually(lambda: client.health()["direct"])
        assert len(client.fetch(64, "direct")) == 64


def test_every_metric_is_still_there(server, old_server):
    def families(running):
        with running.https(timeout=60) as client:
            text = client.request("GET", "/metrics").body.decode()
        return set(re.findall("^# TYPE (.*)", text, re.M))

    assert set() < families(old_server) <= families(server)
