"""1.0.0's examples, with their own build_opt.h and the header that it wrote, on this library."""

import shutil
import subprocess

import pytest
from host_cache import ROOT
from release import old_qeaas, old_tree
from running import output_until
from wolfssl_library import wolfssl_library

from qeaas.sketch.flags import build_options

RUN = ROOT / "extras/host/run"
EXPECTED = {
    "BackgroundRefill": r"(?=.*Refill: ok)(?=.*Rolled [1-6])",
    "Basic": "Refilled over DTLS 1.3.*A die: [1-6]",
    "CertificateMode": "Refill: ok",
    "DeepSleep": r"Refill: ok.*Wake 1: \w{8}",
    "KeyGeneration": "(: ok.*){2}ML-KEM key pair: ok",
    "LocalQrng": "Start-up tests: local source unreadable",
    "RuntimeCredentials": "Credentials: ok.*Refill: ok",
    "SelfTest": "Self-test done: 0 failed",
}


def copy_of(name, tmp_path):
    return shutil.copytree(old_tree() / "examples" / name, tmp_path / name)


def test_no_example_is_forgotten():
    # No registry that the tests reach has the library that CoapSimple needs.
    names = {path.name for path in (old_tree() / "examples").iterdir()}
    assert names == {*EXPECTED, "Benchmark", "CoapSimple"}


@pytest.mark.parametrize("name", EXPECTED)
def test_an_example_runs(name, server, line_from, tmp_path):
    sketch = copy_of(name, tmp_path)
    line = line_from(server, "certificate" if name == "CertificateMode" else "key").encode()
    (sketch / "qentropy_credentials.h").write_text(f'#define QENTROPY_CREDENTIALS "{line}"\n')
    output_until([RUN, sketch], EXPECTED[name], tmp_path / "flash", typed=f"{line}\n")


def test_a_sketch_that_1_0_0_enrolled_runs_against_its_server(old_server, tmp_path):
    sketch = copy_of("Basic", tmp_path)
    old_qeaas("enroll", tmp_path.name, "--state", old_server.state, "--sketch", sketch)
    output_until([RUN, sketch], EXPECTED["Basic"], tmp_path / "flash")


def test_the_benchmark_compiles():
    """Its flags are its own, and linking it would take one more build of wolfSSL."""
    sketch = old_tree() / "examples/Benchmark"
    folders = (ROOT / "src", ROOT / "extras/host/core", wolfssl_library() / "src")
    command = [
        *("g++", "-fsyntax-only", "-DARDUINO=10819", "-DESP32", "-DESP_ARDUINO_VERSION_MAJOR=3"),
        *("-DQENTROPY_WOLFCRYPT_BLAKE2S", f"@{sketch}/build_opt.h"),
        *(f"-I{folder}" for folder in folders),
        *("-include", "Arduino.h", "-xc++", sketch / "Benchmark.ino"),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_on_core_2_where_they_never_built_one_error_names_the_cure(tmp_path):
    sketch = copy_of("Basic", tmp_path)
    log = subprocess.run([RUN, sketch, "--core=2"], capture_output=True, text=True).stderr
    (error,) = [line for line in log.splitlines() if ": error: " in line]
    assert "Run `qeaas enroll" in error
    old = (sketch / "build_opt.h").read_text()
    assert build_options("default", old) == build_options("default")
