"""Release 1.0.0, from this repository's history: its files, its command and its server."""

import functools
import re
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest
from host_cache import ROOT, exclusive
from sketch_builder import build, keyed_folder
from support.commands import Server, eventually

from qeaas.credentials import Credentials

COMMIT = "3ece3fc8a9ed0198b6f2371d28a843d1952e2e19"
LOOPBACK = ("--bind", "127.0.0.1", "--coaps-port", "0", "--https-port", "0")
MODES = {
    "key": ("--mode", "key"),
    "certificate": ("--mode", "certificate"),
    "mutual": ("--mode", "mutual"),
    "mutual with ECDSA": ("--mode", "mutual", "--key-type", "ecdsa"),
}


@functools.cache
def old_tree():
    folder = keyed_folder("releases", COMMIT)
    with exclusive(folder):
        if not folder.exists():
            git = ["git", "-c", f"safe.directory={ROOT}", "archive", COMMIT]
            archive = subprocess.run(git, cwd=ROOT, capture_output=True)
            if archive.returncode != 0:
                pytest.fail(
                    f"These tests take release 1.0.0 from commit {COMMIT}, which is not here. Use "
                    f"a full clone, or run `git fetch --unshallow`.\n{archive.stderr.decode()}",
                    pytrace=False,
                )
            scratch = Path(tempfile.mkdtemp(dir=folder.parent))
            subprocess.run(["tar", "-xC", scratch], input=archive.stdout, check=True)
            scratch.rename(folder)
    return folder


def old_python():
    return ("env", f"PYTHONPATH={old_tree()}/server/src", sys.executable)


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def old_qeaas(*arguments):
    return output_of(*old_python(), "-m", "qeaas", *arguments)


@functools.cache
def old_console(profile, library):
    """The sketch that gave 1.0.0's tests each public call, with a build_opt.h of that release."""
    sketch = keyed_folder("consoles", ROOT, COMMIT, profile, library) / "Console"
    with exclusive(sketch):
        if not (options := sketch / "build_opt.h").exists():
            sketch.mkdir(exist_ok=True)
            for name in ("Console.ino", "Api.cpp", "Commands.cpp", "Commands.h"):
                shutil.copy(old_tree() / "test/device/Console" / name, sketch)
            code = f"from qeaas.sketch.flags import *; print(build_options({profile!r}), end='')"
            options.write_text(output_of(*old_python(), "-c", code) + "\n")
        return build(sketch, qentropy=library)


class OldServer(Server):
    """It has no status page, and its own command makes its credentials."""

    def __init__(self, state, *flags):
        self.state, self.ca, self._token = state, state / "ca.pem", None
        self._output = state.with_name(f"{uuid.uuid4().hex}.log")
        command = [*old_python(), "-m", "qeaas", "serve", "--state", state, *LOOPBACK, *flags]
        with self._output.open("w") as output:
            self.process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            eventually(lambda: "Next" in self.log or self.process.poll() is not None)
            assert self.log.count("qeaas 1.0.0 is ready") == 1, self.log
            assert "Status:" not in self.log
        except BaseException:
            self.process.kill()
            raise
        self.coaps_port = int(re.search(r"coaps://\S+:(\d+)", self.log)[1])
        self.https_url = re.search(r"HTTPS: +(\S+)", self.log)[1]

    def new_token(self, name):
        return old_qeaas("token", name, "--state", self.state)

    def enroll(self, *flags, name=None):
        place = ("--state", self.state, "--host", "127.0.0.1", "--port", self.coaps_port)
        return Credentials.decode(old_qeaas("enroll", name or uuid.uuid4().hex, *place, *flags))
