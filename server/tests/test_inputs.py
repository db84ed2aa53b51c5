"""Tokens, credentials and certificates as people save them, and each file's limit."""

import pytest
from support.commands import LOOPBACK, fails, succeeds

HUGE = 1 << 30


@pytest.fixture
def fetch(server):
    return lambda *flags: ("fetch", server.https_url, "--ca", server.ca, *flags)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", ["{}\n", '\r\n "{}" \r\n\r\n', "# for graphs\n{}"])
def test_a_token_may_be_saved_in_any_way(server, fetch, tmp_path, encoding, form):
    (file := tmp_path / "token").write_bytes(form.format(server.token).encode(encoding))
    assert len(succeeds(*fetch("--token-file", file))) == 64


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "the file is empty"),
        (" \n", "the file is empty"),
        ("qe_one\nqe_two\n", "has 2 lines"),
        ("\u201cqe_one\u201d", "characters that no token has"),
    ],
)
def test_a_file_without_one_token_says_so_and_quotes_none(fetch, tmp_path, text, message):
    (file := tmp_path / "token").write_text(text, "utf-8")
    error = fails(*fetch("--token-file", file))
    assert message in error and "qe_one" not in error


@pytest.mark.parametrize(
    "form",
    [
        lambda line: f'#pragma once\n#define QENTROPY_CREDENTIALS "{line}"\n',
        lambda line: f"name,credentials\r\nboard,{line}\r\n",
        lambda line: f"{line[:60]}\n  {line[60:]}\n",
    ],
)
@pytest.mark.parametrize("mode", ["key", "mutual"])
def test_credentials_are_found_in_what_holds_them(server, tmp_path, form, mode):
    (file := tmp_path / "line").write_text(form(server.enroll("--mode", mode).encode()))
    assert len(succeeds("fetch", "--credentials", file)) == 64


def test_a_file_without_one_line_of_credentials_says_so(server, tmp_path):
    first, second = server.enroll().encode(), server.enroll().encode()
    file = tmp_path / "line"
    for text, message in {
        "": "is empty",
        first[:-3]: "cut",
        f"{first}\n{second}": "2 devices",
    }.items():
        file.write_text(text)
        assert message in fails("fetch", "--credentials", file)


@pytest.mark.parametrize(
    ("arguments", "limit"),
    [
        (("enroll", "--list"), "64 MiB"),
        (("devices", "--config"), "64 KiB"),
        (("fetch", "--credentials"), "1 MiB"),
        (("fetch", "https://127.0.0.1:1", "--token-file"), "1 MiB"),
        (("fetch", "https://127.0.0.1:1", "--ca"), "1 MiB"),
    ],
)
def test_a_huge_file_is_refused_with_the_limit(state, tmp_path, arguments, limit):
    with (file := tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(HUGE)
    assert f"the limit is {limit}" in fails(*arguments, file, "--state", state)
    assert not state.exists()


@pytest.mark.parametrize("flag", ["--https-cert", "--upstream-token-file"])
def test_the_server_refuses_a_file_without_end(state, flag):
    assert "the limit is 1 MiB" in fails("serve", *LOOPBACK, flag, "/dev/zero", "--state", state)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_client_takes_a_ca_and_a_token_as_saved(server, tmp_path, encoding):
    (ca := tmp_path / "ca.pem").write_text(server.ca.read_text(), encoding, newline="\r\n")
    with server.https(ca=ca, token=f"{server.token}\n") as client:
        assert client.fetch()
