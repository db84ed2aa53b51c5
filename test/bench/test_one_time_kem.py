"""The one-time KEM works against the real server, and only the benchmark can switch it on."""

import shutil
import zlib

import pytest
import testbed
from emulator import count_calls, run
from firmware import ONE_TIME_KEM, ONE_TIME_KEM_FLAG, PROGRAMS, SKETCH, Builder, profile_flags

REFILL = PROGRAMS / "refill.cpp"


def checks_of_the_ciphertext(program, bed, line):
    """In a cold refill with a request, which is answered only if both sides have one secret."""
    settings = [line.encode() + b"\0"]
    return count_calls(program, "mlkem_cmp", settings, testbed.Link(bed))["cold_256"]


def with_fields(line, fields):
    body = line.rpartition("crc=")[0] + fields
    return f"{body}crc={zlib.crc32(body.encode()):08x}"


@pytest.mark.parametrize(("profile", "mode"), [("default", "key"), ("kem", "kem")])
def test_only_the_benchmarks_build_skips_the_check_whatever_the_line_says(profile, mode):
    builder = Builder(profile_flags(profile))
    ordinary = builder.program("refill")
    assert not [name for *_, name in ordinary.symbols() if "__wrap" in name or "OneTime" in name]
    with testbed.testbed() as bed:
        line = testbed.enroll(bed.state, "board", f"--mode={mode}").encode()
        assert checks_of_the_ciphertext(builder.with_one_time_kem(REFILL), bed, line) == 0

        wishful = with_fields(line, "one_time_kem=1;one-time=true;skip=reencryption;")
        assert checks_of_the_ciphertext(ordinary, bed, wishful) == 1
        with pytest.raises(SystemExit, match="begin failed"):
            checks_of_the_ciphertext(ordinary, bed, with_fields(line, "group=one-time KEM;"))


def test_the_linker_flag_finds_nothing_in_the_library():
    with pytest.raises(SystemExit, match=r"undefined reference to .__wrap_wc_MlKemKey_Decapsulate"):
        Builder(profile_flags("default")).link([REFILL], ONE_TIME_KEM_FLAG)


def test_the_sketch_without_the_linker_flag_holds_none_of_it_and_says_so(tmp_path):
    sketch = shutil.copytree(SKETCH, tmp_path / "Benchmark")
    case = "one-time KEM + enrolled key"
    with (sketch / "qentropy_credentials.h").open("a") as header:
        header.write(f'#define BENCHMARK_RUNS 1\n#define BENCHMARK_CASES "|{case}|"\n')
    program = Builder(profile_flags("default")).link([sketch / "Benchmark.ino", ONE_TIME_KEM])
    assert not [name for *_, name in program.symbols() if "__wrap" in name]
    lines = run(program).printed.splitlines()
    assert [line for line in lines if case in line] == [f"# Left out, see OneTimeKem.h: {case}"]
