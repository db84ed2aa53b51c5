"""The TOML file and the flags."""

import argparse
import re
from pathlib import Path

import pytest
from support.commands import REPOSITORY, enroll, fails, succeeds

from qeaas.cli import serve
from qeaas.cli.options import settings_from
from qeaas.config import FIELDS, ConfigError, read_config
from qeaas.settings import Settings

SAMPLES = {"bind": "::1", "ca_algorithm": "ml-dsa-65", "log_level": "debug", "workers": "3"}


def settings(*arguments):
    parser = argparse.ArgumentParser()
    serve.add_arguments(parser)
    return settings_from(parser.parse_args(map(str, arguments)))


@pytest.fixture
def config(tmp_path):
    def write(content):
        path = tmp_path / "qeaas.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize("name", FIELDS)
def test_every_flag_is_a_key(config, name):
    key, metadata = name.replace("_", "-"), FIELDS[name].metadata
    if FIELDS[name].default is True:
        flags, value = [f"--no-{key}"], "false"
    elif metadata["parse"] is None:
        flags, value = [f"--{key}"], "true"
    else:
        by_kind = {
            "DIR": "/d",
            "FILE": "/f",
            "PATH": "/p",
            "HOST": "h",
            "SPEC": "os",
            "ADDR": "::1",
        }
        text = SAMPLES.get(name) or by_kind.get(metadata["metavar"], "777")
        flags, value = [f"--{key}", text], text if text.isdigit() else f'"{text}"'
    assert settings("--config", config(f"{key} = {value}")) == settings(*flags) != Settings()


def test_a_flag_overrides_the_file(config):
    path = config('allow_anonymous = true\nsource = ["os", "auto"]\nrate = 5\nmtu = 1200')
    assert settings("--config", path).source == ("os", "auto")
    flags = ("--no-allow-anonymous", "--source", "os", "--rate", 0)
    assert settings("--config", path, *flags) == Settings(source=("os",), rate=0, mtu=1200)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "path", ['"new/table"', r'"new\table"', r'"new\\table"', r"'new\table'", r'".\new\table\"']
)
def test_windows_habits_change_nothing(config, tmp_path, encoding, newline, path):
    (tmp_path / "new/table").mkdir(parents=True)
    text = f'# it\'s "ours"{newline}state = {path} # C:\\users{newline}workers =\u00a02{newline}'
    assert read_config(config(text.encode(encoding))) == {
        "state": tmp_path / "new/table",
        "workers": 2,
    }


@pytest.mark.parametrize(
    ("value", "path"),
    [
        (r'"a\"b" # "c\d"', 'a"b'),
        (r"'a\b'", r"a\b"),
        (r'"a\\b"', r"a\b"),
        (r'"caf\u00e9\U0001F3B2"', "caf\u00e9\U0001f3b2"),
        ('"a\u00a0#b"', "a\u00a0#b"),
        ('"""a\\\n  "b"c"""', 'a"b"c'),
        (r"""'''it's\t'''""", r"it's\t"),
    ],
)
def test_valid_toml_is_read_as_written(config, tmp_path, value, path):
    assert read_config(config(f"state = {value}\n")) == {"state": tmp_path / path}


def test_a_block_pasted_from_the_manual_is_read(config):
    assert read_config(config("```toml\nworkers = 2\n```\n")) == {"workers": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nwokers = 2", "line 2: 'wokers' is not a setting (did you mean workers)"),
        ("workers = 0", "line 1: 'workers' must be a whole number from 1 to 256, not 0"),
        ("workers = 1.5", "'workers' must be a whole number"),
        ("workers = true", "'workers' must be one number"),
        ("workers = [1]", "'workers' must be one number"),
        ('allow-anonymous = "no"', "'allow-anonymous' must be true or false"),
        ("idle-timeout = nan", "'idle-timeout' must be a number above 0"),
        ('bind = "everywhere"', "'bind' must be an IP address"),
        ("source = []", "'source' must not be empty"),
        ("coaps-port = 1\ncoaps_port = 2", "line 2: 'coaps_port' is given twice"),
        ("\n[server]\nworkers = 2", "line 2: 'server' is a table"),
        ("mtu = 1200\nworkers 2", "line 2"),
        (
            r'state = "C:\Users\new"',
            r"Windows drive, which this system does not have: C:\Users\new",
        ),
    ],
)
def test_a_mistake_names_its_line_or_key(config, text, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        read_config(config(text))


def test_the_other_commands_read_the_same_file(config, state):
    enroll(state, name="board")
    assert "board" in succeeds("devices", "--config", config('state = "state"\nworkers = 2'))
    assert "No such file" in fails("devices", "--config", state / "missing.toml")


def test_the_shipped_configuration_is_valid():
    assert read_config(REPOSITORY / "extras/deploy/qeaas.toml")["state"] == Path("/var/lib/qeaas")


def test_the_systemd_unit_needs_only_the_user_that_the_manual_makes():
    unit = (REPOSITORY / "extras/deploy/qeaas.service").read_text()
    assert re.findall(r"^(?:User|Group|SupplementaryGroups)=.*", unit, re.M) == ["User=qeaas"]
    assert "useradd --system qeaas" in (REPOSITORY / "extras/docs/operating.md").read_text()


@pytest.mark.parametrize(
    "command",
    [
        "serve",
        "enroll",
        "token",
        "devices",
        "revoke",
        "history",
        "backup",
        "restore",
        "migrate",
        "fetch",
        "feed",
    ],
)
def test_the_manual_names_every_flag(command):
    manual = "".join(page.read_text() for page in (REPOSITORY / "extras/docs").rglob("*.md"))
    flags = set(
        re.findall(r"(?<=\s)--(?!no-|help)[a-z-]*[a-z](?=[\s,])", succeeds(command, "--help"))
    )
    assert {flag for flag in flags if not re.search(f"{flag}(?![a-z-])", manual)} == set()
