"""The papers' experiments, as their guide gives them. Two share one cross-compiled wolfSSL."""

import sys

import pytest
from experiments import BOARD_SECTION, as_in_the_guide, bench, figures, guide_commands
from follower import follow, new_clone

BOARD_OUTPUT = """rst:0x1 (POWERON_RESET),boot:0x13\r
case,size,ok,unit,key_exchange,verification,request,pool,network_us,sent,received\r
A + B,32,1,us,100,200,30,0,9000,1000,900\r
12:00:01.123 -> A + B,32,1,us,300,400,50,0,11000,1000,900\r
A + B,32,0,us,1,0,0,0,8000000,5000,0\r
# no answer\r
pool,32,1,us,0,0,0,90,0,0,0\r
"""


def test_every_case_of_the_matrix_connects_and_verification_costs_something(tmp_path):
    results = as_in_the_guide("matrix", tmp_path)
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
    assert len(list(tmp_path.glob("results/*.svg"))) == 4


def test_the_battery_follows_its_assumptions(tmp_path):
    only_bytes = ("--instruction-nj=0", "--round-trip-mj=0", "--byte-uj=1000")
    results = as_in_the_guide("energy", tmp_path, *only_bytes, "--refills", "0", "1")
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
        # 0.84 Ah at the ESP32's 10 microamperes, and a join of one second at 100 mA.
        assert row["years_at_0"] == pytest.approx(84_000 / 24 / 365.25)
        coulombs_a_day = 10e-6 * 86_400 + 0.1 + row["model_mj"] / 1e3 / 3.6
        assert row["years_at_1"] == pytest.approx(0.84 * 3600 / coulombs_a_day / 365.25)
    assert len(list(tmp_path.glob("results/*.svg"))) == 2


def test_tls_handshakes_are_compared_with_a_classical_pair(tmp_path):
    results = as_in_the_guide("tls", tmp_path)
    pairs = {(pair["group"], pair["signature"]): pair for pair in results["pairs"]}
    assert pairs["X25519", "RSA-2048"]["ratio"] == 1
    assert pairs["MLKEM512", "ML-DSA-44"]["bytes"] > 800 + 768 + 1312 + 2 * 2420
    assert "ML-DSA-44" in (tmp_path / "results/tls-handshakes.svg").read_text()


def test_the_guide_has_no_experiment_that_is_not_run():
    assert list(guide_commands()) == ["device", "matrix", "energy", "tls"]


def test_a_boards_serial_output_is_summarised_and_plotted(tmp_path):
    (tmp_path / "board.csv").write_text(BOARD_OUTPUT)
    results = figures("matrix", "--csv", tmp_path / "board.csv", "--plots", tmp_path)
    (row,) = results["matrix"]
    assert (row["succeeded"], row["runs"], row["work"], row["network_ms"]) == (2, 3, 540, 10)
    assert results["pool"] == [{"size": 32, "work": 90}]
    assert "milliseconds" in (tmp_path / "matrix-split.svg").read_text()

    (tmp_path / "board.csv").write_text("# Stopped\n")
    assert "has no rows" in bench("matrix", "--csv", tmp_path / "board.csv").stderr


def test_the_guide_gives_a_boards_sketch_its_four_servers_once(tmp_path):
    clone = new_clone(tmp_path)
    (clone / ".venv").symlink_to(sys.prefix)
    (clone / "board.csv").write_text(BOARD_OUTPUT)
    (page := tmp_path / "board.md").write_text(BOARD_SECTION)
    follow(page, clone)

    sketch = tmp_path / "home/Arduino/Benchmark"
    header = (sketch / "qentropy_credentials.h").read_text()
    assert header.count('"qe1;host=192.168.1.20;') == 4
    again = bench("matrix", "--sketch", sketch, "--state", tmp_path / "state")
    assert "not a fresh copy" in again.stderr
    assert (sketch / "qentropy_credentials.h").read_text() == header
