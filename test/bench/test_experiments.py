"""The papers' experiments. The first two share one cross-compiled wolfSSL."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

BOARD_OUTPUT = """rst:0x1 (POWERON_RESET),boot:0x13\r
case,size,ok,unit,key_exchange,verification,request,pool,network_us,sent,received\r
A + B,32,1,us,100,200,30,0,9000,1000,900\r
12:00:01.123 -> A + B,32,1,us,300,400,50,0,11000,1000,900\r
A + B,32,0,us,1,0,0,0,8000000,5000,0\r
# no answer\r
pool,32,1,us,0,0,0,90,0,0,0\r
"""


def bench(*arguments):
    command = [sys.executable, ROOT / "extras/bench/run", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def figures(*arguments):
    result = bench(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_every_case_of_the_matrix_connects_and_verification_costs_something(tmp_path):
    results = figures("matrix", "--quick", "--plots", tmp_path)
    cases = {row["case"]: row for row in results["matrix"]}
    assert all(row["succeeded"] == row["runs"] for row in cases.values())
    for group in ("P-256", "X25519", "ML-KEM-512"):
        ecdsa, ml_dsa = cases[f"{group} + ECDSA"], cases[f"{group} + ML-DSA-44"]
        assert ml_dsa["bytes"] - ecdsa["bytes"] > 1312 + 2420
        for verified in (ecdsa, ml_dsa):
            unverified = cases[f"{verified['case']} unverified"]
            assert unverified["verification"] < 0.8 * verified["verification"]
    for proof in ("enrolled key", "KEM authentication"):
        one_time, standard = cases[f"one-time KEM + {proof}"], cases[f"ML-KEM-512 + {proof}"]
        assert one_time["key_exchange"] < 0.9 * standard["key_exchange"]
    groups = ("ML-KEM-512", "X25519", "P-256")
    ml_kem, x25519, p256 = (cases[f"{group} + enrolled key"] for group in groups)
    assert ml_kem["work"] < x25519["work"] < p256["work"]
    assert x25519["bytes"] < 768
    assert len(list(tmp_path.glob("*.svg"))) == 4


def test_the_battery_follows_its_assumptions(tmp_path):
    only_bytes = ("--instruction-nj=0", "--round-trip-mj=0", "--byte-uj=1000")
    results = figures("energy", "--quick", *only_bytes, "--refills", "0", "1", "--plots", tmp_path)
    sizes = {row["setup"]: row["bytes"] for row in results["wire"]}
    assert (
        sizes["enrolled key"]
        < sizes["KEM authentication"]
        < sizes["ML-DSA-44 server"]
        < sizes["ML-DSA-44 server, ECDSA device"]
        < sizes["ML-DSA-44 on both sides"]
    )
    for row in results["battery"]:
        assert row["model_mj"] == pytest.approx(sizes[row["setup"]])
        # 0.84 Ah at the ESP32's 10 microamperes.
        assert row["years_at_1"] < row["years_at_0"] == pytest.approx(84_000 / 24 / 365.25)
    assert len(list(tmp_path.glob("*.svg"))) == 2


def test_a_boards_serial_output_is_summarised_and_plotted(tmp_path):
    (tmp_path / "board.csv").write_text(BOARD_OUTPUT)
    results = figures("matrix", "--csv", tmp_path / "board.csv", "--plots", tmp_path)
    (row,) = results["matrix"]
    assert (row["succeeded"], row["runs"], row["work"], row["network_ms"]) == (2, 3, 540, 10)
    assert results["pool"] == [{"size": 32, "work": 90}]
    assert "milliseconds" in (tmp_path / "matrix-split.svg").read_text()

    (tmp_path / "board.csv").write_text("# Stopped\n")
    assert "has no rows" in bench("matrix", "--csv", tmp_path / "board.csv").stderr


def test_a_sketch_gets_its_four_servers_once(tmp_path):
    sketch = shutil.copytree(ROOT / "examples/Benchmark", tmp_path / "Benchmark")
    arguments = ("matrix", "--sketch", sketch, "--state", tmp_path / "state", "--host", "127.0.0.1")
    assert bench(*arguments).returncode == 0
    header = (sketch / "qentropy_credentials.h").read_text()
    assert header.count('"qe1;host=127.0.0.1;') == 4
    assert "not a fresh copy" in bench(*arguments).stderr
    assert (sketch / "qentropy_credentials.h").read_text() == header
