"""Secrets that the commands write stay out of git, and out of other users' sight."""

import os
import subprocess

import pytest
from support.commands import enroll, fails, qeaas, succeeds

from qeaas.credentials import Credentials

HEADER = "qentropy_credentials.h"
HOST = ("--host", "127.0.0.1")


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        command = ["git", "-C", tmp_path, "-c", "user.name=t", "-c", "user.email=t@example.org"]
        return subprocess.check_output([*command, *arguments], env=environment, text=True)

    environment = {"PATH": os.environ["PATH"]}
    run("init", "-q")
    return run


@pytest.fixture
def sketch(tmp_path):
    (folder := tmp_path / "sketches/Blink").mkdir(parents=True)
    (folder / HEADER).write_text('#define QENTROPY_CREDENTIALS "placeholder"\n')
    return folder


@pytest.mark.parametrize("tracked", [False, True])
@pytest.mark.parametrize("rules", [None, "build", f"build\r\n{HEADER}\r\n!*.h\r\n"])
def test_git_add_stages_no_secret(git, sketch, state, rules, tracked):
    if rules:
        (sketch / ".gitignore").write_text(rules, newline="")
    if tracked:
        git("add", "-A")
        git("commit", "-qm", "the example")
    for _ in range(2):
        result = qeaas("enroll", "a", "--force", "--state", state, "--sketch", sketch, *HOST)
        assert (result.status, "--no-skip-worktree" in result.err) == (0, tracked)
    git("add", "-A")
    staged = git("diff", "--cached", "--name-only").split()
    assert staged == ["sketches/Blink/.gitignore", "sketches/Blink/build_opt.h"]
    assert "qe1;" in (sketch / HEADER).read_text()
    assert (sketch / ".gitignore").read_text().split() == [*(rules or "").split(), HEADER]


def test_without_the_git_command_the_user_is_told_what_to_run(git, sketch, state, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = qeaas("enroll", "a", "--state", state, "--sketch", sketch, *HOST)
    assert result.status == 0
    assert f"git update-index --skip-worktree {HEADER}" in result.err


def test_a_folder_with_other_files_is_not_hidden_from_git(tmp_path):
    (tmp_path / "notes.txt").touch()
    enroll(tmp_path)
    assert not (tmp_path / ".gitignore").exists()


def test_output_goes_to_a_new_private_file(server, tmp_path):
    line, key = tmp_path / "line", tmp_path / "key"
    assert succeeds("enroll", "to a file", "--state", server.state, "--output", line) == ""
    assert succeeds("fetch", "--credentials", line, "--raw", "-n", 3000, "--output", key) == ""
    assert len(key.read_bytes()) == 3000
    assert {path.stat().st_mode & 0o777 for path in (line, key)} == {0o600}

    before = Credentials.decode(line.read_text())
    assert "exists" in fails("fetch", "--credentials", line, "--output", line)
    assert "exists" in fails("enroll", "not stored", "--state", server.state, "--output", line)
    assert Credentials.decode(line.read_text()) == before
    assert "not stored" not in succeeds("devices", "--state", server.state)


def test_a_failed_fetch_leaves_no_file(server, tmp_path):
    fails("fetch", "--state", server.state, "--path", "direct", "--output", tmp_path / "key")
    assert not (tmp_path / "key").exists()
