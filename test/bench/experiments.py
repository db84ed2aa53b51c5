"""Runs the benchmarks, in their quick form, with the commands that their guide gives."""

import json
import re
import shlex
import subprocess
import sys

from host_cache import ROOT

_GUIDE = (ROOT / "extras/docs/guides/experiments.md").read_text()
_EMULATED, BOARD_SECTION = _GUIDE.split("## On a real board")


def guide_commands():
    lines = re.findall(r"^extras/bench/run (.*)", _EMULATED, re.M)
    return {line.split()[0]: shlex.split(line) for line in lines}


def bench(*arguments, folder=None):
    command = [sys.executable, ROOT / "extras/bench/run", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def figures(*arguments, folder=None):
    result = bench(*arguments, "--json", folder=folder)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def as_in_the_guide(name, folder, *more):
    return figures(*guide_commands()[name], "--quick", *more, folder=folder)
