"""The C++ unit tests and the fuzzers, under ASan and UBSan."""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest
from host_cache import exclusive
from sketch_builder import keyed_folder
from wolfssl_library import wolfssl_library

HERE = Path(__file__).parent
UNIT_TESTS = [
    ".".join(name)
    for path in sorted(HERE.glob("unit/*.cpp"))
    for name in re.findall(r"^TEST(?:_F)?\((\w+), (\w+)\)", path.read_text(), re.M)
]
RECORD = b"\x04QES\x01" + bytes(range(36))
SEEDS = {
    "coap": [
        bytes.fromhex("0e 64450001 00000001 c12a20 ff aabb"),
        bytes.fromhex("04 60000001 0c 44a37777 00000001 d2010100"),
    ],
    "credentials": [
        b"qe1;host=h;port=1;path=mixed;group=ML-KEM-768;id=a;key=AAAA;seed=AA;",
        b"qe1;host=h;port=1;path=direct;name=n;ca=AAAA;cert=AAA;certkey=AA;",
        b"qe1;host=h;port=1;path=mixed;local=q.local;kem=AAAA;invite=AA;",
    ],
    "keys": [b"\0QEK\1\2", b"\1\1" + bytes(64) + b"\2idname", b"\2\1" + bytes(32) + b"\2id"],
    "records": [bytes.fromhex("16fefd 0000 000000000000 0002 aabb 2e 0001 0001 cc 22 01 dd")],
    "stored_seed": [RECORD * 2, RECORD * 3, b"\x01"],
}


def run(*command):
    # The sanitizers do not cope with every kernel's address layout.
    result = subprocess.run(
        ["setarch", "-R", *command], capture_output=True, text=True, errors="replace"
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@functools.cache
def program(name):
    out = keyed_folder("native", HERE, wolfssl_library())
    with exclusive(out):
        run("make", "-C", HERE, f"OUT={out}", f"WOLFSSL={wolfssl_library()}", out / name)
    return out / name


@pytest.mark.parametrize("name", UNIT_TESTS)
def test_unit(name):
    assert "[  PASSED  ] 1 test" in run(program("unit-tests"), f"--gtest_filter={name}")


@pytest.mark.parametrize("target", SEEDS)
def test_fuzz(target, tmp_path):
    found = [path.read_bytes() for path in sorted(HERE.glob(f"fuzz/{target}-*.bin"))]
    for number, seed in enumerate(SEEDS[target] + found):
        (tmp_path / str(number)).write_bytes(seed)
    seconds = os.environ.get("QENTROPY_FUZZ_SECONDS")
    effort = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=30000"]
    log = run(program(f"fuzz-{target}"), *effort, f"-artifact_prefix={tmp_path}/", tmp_path)
    print(summary := re.search(r"Done (\d+) runs.*", log)[0])
    assert int(summary.split()[1]) >= 30000
