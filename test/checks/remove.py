"""Takes each security check out of a copy of the project, and sees its tests fail.

`test/run checks [PATTERN]` runs this. table.toml beside it lists the checks.
"""

import argparse
import functools
import importlib.util
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "extras/host"), str(ROOT / "test/device")]

from host_cache import exclusive  # noqa: E402
from repository import files  # noqa: E402
from sketch_builder import keyed_folder  # noqa: E402

SUITES = ("server/tests", "test")
BROKEN = re.compile(r"did not compile|make: \*\*\*|(Import|ModuleNotFound|Name|Syntax)Error")


class Check(NamedTuple):
    file: str
    what: str
    cut: str
    put: str
    tests: list[str]

    def remove_from(self, source: str) -> str:
        if (count := source.count(self.cut)) != 1:
            raise LookupError(f"{self.file} has {self.cut!r} {count} times, and not once")
        return source.replace(self.cut, self.put)


def read_table() -> list[Check]:
    table = tomllib.loads(Path(__file__).with_name("table.toml").read_text())
    return [
        Check(file, what, cut, put, tests)
        for file, entries in table.items()
        for what, (cut, put, *tests) in entries.items()
    ]


@functools.cache
def known_tests() -> list[tuple[str, str]]:
    """Each test's name in the table, and its id for pytest."""
    found = []
    for path in sorted(path for suite in SUITES for path in ROOT.glob(f"{suite}/**/test_*.py")):
        names = re.findall(r"^(?:async )?def test_(\w+)", path.read_text(), re.M)
        found += [(name, f"{path.relative_to(ROOT)}::test_{name}") for name in names]
    for path in sorted(ROOT.glob("test/unit/*.cpp")):
        names = map(".".join, re.findall(r"^TEST(?:_F)?\((\w+), (\w+)", path.read_text(), re.M))
        found += [(name, f"test/test_native.py::test_unit[{name}]") for name in names]
    return found


def locate(test: str) -> str:
    path, bracket, case = test.partition("[")
    folder, _, wanted = path.rpartition("/")
    ids = [id_ for name, id_ in known_tests() if name == wanted and folder in id_.split("::")[0]]
    if len(ids) != 1:
        raise LookupError(f"{len(ids)} tests are named {test}")
    return ids[0] + bracket + case


def write(path: Path, content: bytes) -> None:
    """Leaves an equal file alone, so that it is not built again."""
    if not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        # Python goes by size and whole seconds, and could take the old bytecode for current.
        Path(importlib.util.cache_from_source(str(path))).unlink(missing_ok=True)


def refresh(copy: Path) -> None:
    wanted = {copy / path.relative_to(ROOT): path for path in files()}
    for path in copy.rglob("*"):
        if path.is_file() and path not in wanted:
            path.unlink()
    for path, original in wanted.items():
        write(path, original.read_bytes())
        path.chmod(original.stat().st_mode)


def run_tests(copy: Path, ids: Iterable[str], *flags: str) -> tuple[str, str]:
    """Gives "passed", "failed" or "broken", and what pytest printed."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        options = ["-q", "--tb=short", "-p", "no:cacheprovider", f"--junitxml={report}", *flags]
        result = subprocess.run(
            [sys.executable, "-m", "pytest", *options, f"--basetemp={scratch}/t", *ids],
            cwd=copy,
            env=os.environ | {"PYTHONPATH": str(copy / "server/src")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        if result.returncode == 0:
            return "passed", result.stdout
        failed = report.exists() and ElementTree.parse(report).find(".//failure") is not None
    return "failed" if failed and not BROKEN.search(result.stdout) else "broken", result.stdout


def judge(copy: Path, check: Check) -> str:
    """Gives what is amiss, which is nothing if each of its tests fails without the check."""
    path = copy / check.file
    original = path.read_bytes()
    write(path, check.remove_from(original.decode()).encode())
    try:
        for test in check.tests:
            outcome, output = run_tests(copy, [locate(test)], "-x")
            if outcome == "passed":
                return f"{test} still passes"
            if outcome == "broken":
                return f"{test} could not run:\n{output[-2000:]}"
        return ""
    finally:
        write(path, original)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a pattern for a file or a check")
    only = parser.parse_args().only
    checks = [check for check in read_table() if re.search(only, f"{check.file}: {check.what}")]
    if not checks:
        parser.error(f"no check matches {only!r}")
    ids = sorted({locate(test) for check in checks for test in check.tests})
    copy = keyed_folder("checks", ROOT)  # the same path each time, so that builds are reused
    with exclusive(copy):
        refresh(copy)
        print(f"Running {len(ids)} tests with every check in place.", flush=True)
        for suite in SUITES:
            if chosen := [id_ for id_ in ids if id_.startswith(suite)]:
                outcome, output = run_tests(copy, chosen, "-n", "2")
                if outcome != "passed":
                    sys.exit(f"{output}\nThese tests must pass first.")
        missed = 0
        for check in checks:
            problem = judge(copy, check)
            missed += bool(problem)
            verdict = f"MISSED, as {problem}" if problem else "caught"
            print(f"{check.file}: {check.what}: {verdict}", flush=True)
    print(f"{len(checks) - missed} caught, {missed} missed")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
