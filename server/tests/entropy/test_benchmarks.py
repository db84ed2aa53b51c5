"""The server-side benchmarks run and report. Their speeds are not judged here."""

import json
import os
import subprocess
import sys

import pytest
from support.commands import REPOSITORY

BENCH = REPOSITORY / "extras" / "bench"


def quick(name, *flags):
    command = [sys.executable, BENCH / f"{name}.py", "--quick", *flags]
    return subprocess.check_output(command, text=True, timeout=300)


def test_conditioning():
    runs = json.loads(quick("conditioning", "--json"))["runs"]
    assert {run["path"] for run in runs} == {"tests and hash", "whole supply"}
    assert all(0 < run["output_mb_per_cpu_second"] < run["raw_mb_per_cpu_second"] for run in runs)


def test_false_alarms():
    (run,) = json.loads(quick("conditioning", "--json", "--false-alarms", "0.03"))["runs"]
    assert (run["bytes"] >= 30e6, run["false_alarms"]) == (True, 0)


def test_server():
    results = json.loads(quick("server", "--json"))
    rows = results["requests"]
    assert {row["server"].split()[0].strip(",") for row in rows} == {"qeaas", "aiocoap", "libcoap"}
    assert {row["bytes"] for row in rows if row["server"] == "qeaas direct"} == {8, 1024}
    assert all(0 < row["median_ms"] <= row["p99_ms"] for row in rows)
    assert results["secured_to_bare"] > 0
    assert results["refills_to_in_memory"] > 0
    assert results["fleet_refills_to_in_memory"] > 0
    assert results["bookkeeping_share_of_refill"] > 0


def test_primitives_without_liboqs_says_so_and_never_imports_its_installer(tmp_path):
    (tmp_path / "oqs.py").write_text("raise SystemExit('this would download liboqs')")
    hide_system_liboqs = "import ctypes.util; ctypes.util.find_library = lambda name: None"
    environment = {
        **os.environ,
        "OQS_INSTALL_PATH": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), str(BENCH)]),
    }
    code = f"{hide_system_liboqs}; import primitives; primitives.main()"
    with pytest.raises(subprocess.CalledProcessError) as raised:
        subprocess.check_output(
            [sys.executable, "-c", code], env=environment, stderr=subprocess.STDOUT, text=True
        )
    assert raised.value.output.startswith("liboqs is not installed")
