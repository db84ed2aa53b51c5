"""The Python client and `qeaas fetch`."""

import asyncio
import contextlib
import dataclasses
import os
import pty
import socket
import subprocess
import termios

import pytest
from support.commands import QEAAS, enroll, fails, qeaas, succeeds

from qeaas.client import AsyncClient, Client, ClientError, Refused, Response
from qeaas.client import api as client_api


def failure(*arguments, **options):
    with pytest.raises(ClientError) as error, Client(*arguments, **options) as client:
        client.fetch()
    return str(error.value)


def test_the_async_client_serves_concurrent_tasks(server):
    async def run():
        async with (
            AsyncClient(server.https()) as web,
            AsyncClient(Client(credentials=line)) as coaps,
        ):
            assert await web.health() == await coaps.health()
            assert (await web.request("GET", "/nothing")).status == 404
            with pytest.raises(Refused) as refusal:
                await coaps.fetch(1, "direct")
            assert (refusal.value.status, refusal.value.retry_after > 0) == (503, True)
            return await asyncio.gather(*(client.fetch(2500) for client in (web, coaps) * 3))

    line = server.enroll().encode()
    assert [len(data) for data in set(asyncio.run(run()))] == [2500] * 6


def test_the_server_is_always_verified(server, open_server, tmp_path):
    coaps = f"coaps://127.0.0.1:{open_server.coaps_port}"
    anonymous = open_server.enroll("--mode", "certificate")
    for url in (open_server.https_url, coaps):
        with Client(url, ca=open_server.ca) as client:
            assert client.fetch()
        assert "check the CA" in failure(url, ca=server.ca)
        assert "check the CA" in failure(url)
        assert "another name" in failure(url, ca=open_server.ca, server_name="other.example")
        assert "another name" in failure(url, ca=open_server.ca, server_name="192.0.2.99")
    assert "another name" in failure(credentials=dataclasses.replace(anonymous, name="other"))
    assert "check the CA" in failure(coaps, credentials=enroll(tmp_path, "--mode", "certificate"))


def test_each_refusal_has_its_own_text(server):
    credentials = server.enroll()
    assert "key is wrong" in failure(credentials=dataclasses.replace(credentials, key=bytes(32)))
    assert "not know this device" in failure(credentials=dataclasses.replace(credentials, id="a"))
    assert "--allow-anonymous" in failure(credentials=server.enroll("--mode", "certificate"))
    assert "qeaas token" in failure(server.https_url, ca=server.ca)
    assert "only over CoAPS" in failure(server.https_url, credentials=credentials)
    assert "only over HTTPS" in failure(credentials=credentials, token="t")
    assert "no CA or name" in failure(credentials=credentials, ca=server.ca)
    assert "secret" not in failure(server.https_url, ca=server.ca, token="secret\nX: y")
    assert "Cannot read the CA" in failure(server.https_url, ca=server.state / "ca.key")
    broken = dataclasses.replace(server.enroll("--mode", "mutual"), certkey=b"junk")
    assert "cannot be read" in failure(credentials=broken)


@pytest.mark.parametrize("url", ["", "host", "http://host", "https://", "https://h:x", "coaps://["])
def test_a_bad_url_shows_the_right_form(url):
    assert "coaps://HOST" in failure(url)


@pytest.mark.parametrize(
    ("scheme", "kind"), [("coaps", socket.SOCK_DGRAM), ("https", socket.SOCK_STREAM)]
)
def test_a_silent_or_absent_server_is_an_error_not_a_hang(scheme, kind):
    with socket.socket(socket.AF_INET, kind) as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"
        if kind == socket.SOCK_STREAM:
            assert "Connection refused" in failure(url)
            silent.listen()
        assert f"No answer from {url}: timed out" in failure(url, timeout=0.2)


def test_a_rate_limit_is_waited_out_and_a_short_reply_refused(monkeypatch):
    replies = [Response(429, b"", 3), Response(200, bytes(8)), Response(200, bytes(7))]
    monkeypatch.setattr(Client, "request", lambda *_: replies.pop(0))
    monkeypatch.setattr(client_api.time, "sleep", (waits := []).append)
    client = Client("https://127.0.0.1")
    assert (client.fetch(8), waits) == (bytes(8), [3])
    with pytest.raises(ClientError, match="7 bytes in place of 8"):
        client.fetch(8)


@pytest.mark.parametrize(
    ("status", "retry_after", "expected"),
    [(429, 4, [4, 4]), (503, 1, [1] * 10), (503, 2, [2] * 5), (503, 5, []), (503, None, [])],
)
def test_a_limit_or_slow_source_is_waited_on_for_a_time_and_a_failed_one_not_at_all(
    monkeypatch, status, retry_after, expected
):
    monkeypatch.setattr(Client, "request", lambda *_: Response(status, b"", retry_after))
    monkeypatch.setattr(client_api.time, "sleep", (waits := []).append)
    assert str(status) in failure("https://127.0.0.1")
    assert waits == expected


def test_fetch_needs_only_the_state_folder(server):
    def fetch(*arguments):
        return bytes.fromhex(succeeds("fetch", "--state", server.state, *arguments))

    assert len(fetch()) == 32
    assert len(fetch("-n", 700_000)) == 700_000
    assert len(fetch(server.https_url, "-n", 5)) == 5
    assert len(fetch(f"coaps://localhost:{server.coaps_port}/entropy/mixed?n=7")) == 7
    raw = qeaas("fetch", "--state", server.state, "--raw", "-n", 3000).out
    assert len(raw.encode(errors="surrogateescape")) == 3000


def test_fetch_never_gives_mixed_bytes_for_direct_ones(server):
    for arguments in (["--path", "direct"], [f"{server.https_url}/entropy/direct"]):
        assert "no quantum source" in fails("fetch", "--state", server.state, *arguments)
    for route in ("mixed --path direct", "quantum", "mixed?size=4", "mixed?n=0", "mixed?n=4 -n 8"):
        assert "route must be" in fails("fetch", *f"{server.https_url}/entropy/{route}".split())


def test_fetch_says_what_is_wrong_with_a_url(server):
    for route in ("health", "random_number/8"):
        assert "route must be" in fails("fetch", f"{server.https_url}/{route}")
    assert "need a URL" in fails("fetch", "--ca", server.ca)
    assert succeeds("fetch", f"{server.https_url}/", "--state", server.state)


def test_fetch_with_files_of_credentials(server, tmp_path):
    (line := tmp_path / "line").write_text(f'"{server.enroll().encode()}"\r\n', encoding="utf-16")
    (token := tmp_path / "token").write_text(f"{server.token}\r\n", encoding="utf-8-sig")
    assert len(succeeds("fetch", "--credentials", line)) == 64
    assert len(succeeds("fetch", server.https_url, "--token-file", token, "--ca", server.ca)) == 64
    line.write_text(server.enroll().encode()[:-5])
    assert "cut or mistyped" in fails("fetch", "--credentials", line)


def test_a_long_fetch_shows_a_progress_bar(server):
    terminal, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    command = [*QEAAS, "fetch", "--state", server.state, "--raw", "-n", "1000000000"]
    shown = b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as fetch:
        os.close(theirs)
        with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as screen:  # noqa: PTH123
            while b"B/s" not in shown:
                shown += screen.read(1000)
        fetch.terminate()
    assert b"/1.00G" in shown
