"""The package as a user gets it: built, installed, and run outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from support.commands import REPOSITORY

from qeaas.client import Client

PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")


def from_a_wheel(source):
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", source, source / "server"], check=True)
    (wheel,) = source.glob("qeaas-*-py3-none-any.whl")
    return wheel


def from_git(source):
    git = ("git", "-C", source, "-c", "user.name=t", "-c", "user.email=t@example.org")
    environment = {"PATH": os.environ["PATH"]}
    for arguments in (("init", "-q"), ("add", "."), ("commit", "-qm", "t")):
        subprocess.run([*git, *arguments], check=True, env=environment)
    return f"git+{source.as_uri()}#subdirectory=server"


@pytest.mark.parametrize("origin", [from_a_wheel, from_git])
def test_it_installs_and_runs_outside_the_checkout(serve, tmp_path, origin):
    source, site = tmp_path / "source", tmp_path / "site"
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "tests")
    shutil.copytree(REPOSITORY / "server", source / "server", ignore=unwanted)
    subprocess.run(
        [*PIP, "install", *OFFLINE, "--no-compile", "--target", site, origin(source)], check=True
    )
    shutil.rmtree(source)
    installed = ("env", f"PYTHONPATH={site}")
    where = [*installed, sys.executable, "-c", "import qeaas; print(qeaas.__file__)"]
    assert subprocess.check_output(where, text=True).startswith(str(site))
    assert (site / "qeaas/py.typed").exists()

    command = (*installed, sys.executable, site / "bin/qeaas")
    server = serve(command=command)
    (sketch := tmp_path / "Blink").mkdir()
    (sketch / "Blink.ino").touch()
    subprocess.run(
        [*command, "enroll", "a", "--state", server.state, "--sketch", sketch], check=True
    )
    assert "-D" in (sketch / "build_opt.h").read_text()
    with Client(credentials=server.enroll()) as client:
        assert client.fetch()
