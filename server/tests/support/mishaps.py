"""Kills, full disks and careless copies, and the questions to ask of a state folder after them."""

import contextlib
import json
import os
import resource
import subprocess
import sys

from qeaas.state.folder import State

from .commands import succeeds

# Forks once for each call that touches the disk or the output, and kills the child at that call.
_KILL_AT_EACH_STEP = """
import importlib, itertools, os, shutil, signal, sys
from qeaas.cli.main import main
importlib.import_module(f"qeaas.cli.{sys.argv[1]}")

STEPS = {"open", "flush", "replace", "unlink", "execute", "executemany", "__exit__", "print"}

def is_step(frame, function):
    reads = frame.f_locals.get("statement", "").lstrip().startswith(("SELECT", "PRAGMA", "BEGIN"))
    return function.__name__ in STEPS and not reads

def die_at(step):
    count = itertools.count()
    def profile(frame, event, function):
        if event == "c_return" and frame.f_globals["__name__"].startswith(("qeaas", "pathlib")):
            if is_step(frame, function) and next(count) == step:
                os.kill(os.getpid(), signal.SIGKILL)
    sys.setprofile(profile)

os.environ["TMPDIR"] = os.getcwd()
for step in itertools.count(0, int(os.environ["EVERY"])):
    if os.path.exists("seed"):
        shutil.copytree("seed", f"state{step}")
    if (child := os.fork()) == 0:
        sys.stdout = open(f"line{step}", "w")
        die_at(step)
        os._exit(main([*sys.argv[1:], "--state", f"state{step}"]))
    if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
        sys.exit(status)
"""


def killed_at_each_step(folder, *arguments, every=1):
    """Run a command on copies of `folder`/seed. Give each copy with what had been printed."""
    command = [sys.executable, "-c", _KILL_AT_EACH_STEP, *arguments]
    subprocess.run(command, cwd=folder, env={**os.environ, "EVERY": str(every)}, check=True)
    outputs = sorted(folder.glob("line*"))
    assert len(outputs) > 10
    return [(folder / out.name.replace("line", "state"), out.read_text()) for out in outputs]


@contextlib.contextmanager
def room_for(size):
    """As on a full disk, no write may take a file beyond `size`. Nothing else may write now."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def copy_in_place(source, target):
    """As cp does it."""
    target.write_bytes(source.read_bytes())


def works(folder, *credentials):
    with contextlib.closing(State(folder)) as state:
        found = [state.registry.find("key", own.id) for own in credentials]
    pairs = zip(found, credentials, strict=True)
    return all(device and not device.revoked and device.key == own.key for device, own in pairs)


def listed(folder, *flags):
    return json.loads(succeeds("devices", "--json", "--state", folder, *flags))
