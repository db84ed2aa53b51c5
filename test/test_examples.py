"""Each example, copied, enrolled, built and run as a user would."""

import re
import shutil
import subprocess

import pytest
from host_cache import ROOT
from running import output_until
from support.commands import succeeds
from web_server import tls12_server

RUN = ROOT / "extras/host/run"


@pytest.fixture
def example(tmp_path, server):
    def prepare(name, *flags, enroll=True):
        sketch = shutil.copytree(ROOT / "examples" / name, tmp_path / name)
        if enroll:
            succeeds("enroll", tmp_path.name, "--state", server.state, "--sketch", sketch, *flags)
        return sketch

    return prepare


# Each further set of flags costs the tests a build of the whole library.
CORE_2 = ("--core=2", "--flags=-m32 -Werror")
CORE_2_WITH_MBEDTLS = ("--core=2", "--flags=-Werror")
CORE_3 = ("--core=3",)


def run(sketch, pattern, build=CORE_2, **options):
    return output_until([RUN, sketch, *build], pattern, sketch.with_name("flash"), **options)


@pytest.mark.parametrize("build", [CORE_2, CORE_3], ids=["core 2", "core 3"])
def test_basic(example, build):
    run(example("Basic"), "Refilled over DTLS 1.3.*A die: [1-6]", build)


@pytest.mark.parametrize("build", [CORE_2_WITH_MBEDTLS, CORE_3], ids=["core 2", "core 3"])
def test_https(example, build, tmp_path):
    source = example("Https") / "Https.ino"
    with tls12_server(tmp_path) as (port, ca):
        text = source.read_text().replace("your-server.invalid", "localhost")
        source.write_text(re.sub("paste .* here", ca, text.replace("443", str(port))))
        output = run(source.parent, "HTTP.*\n", build)
    assert output.startswith("Refill: ok\nHTTP status 204; TLS drew 128 bytes")


def test_every_example_is_tested():
    tested = set(re.findall(r'example\("(\w+)"', (ROOT / "test/test_examples.py").read_text()))
    # Benchmark and Fleet have tests of their own. No registry that the tests reach has the library
    # that CoapSimple needs.
    elsewhere = {"Benchmark", "Fleet", "CoapSimple"}
    assert {path.name for path in (ROOT / "examples").iterdir()} <= tested | elsewhere


def test_background_refill(example):
    run(example("BackgroundRefill"), r"(?=.*Refill: ok)(?=.*Rolled [1-6])")


def test_deep_sleep(example):
    output = run(example("DeepSleep"), r"Wake 1: \w{8}")
    assert output.count("Refill: ok") == 1
    assert len(set(re.findall(r"Wake \d: (\w{8})", output))) == 2


def test_key_generation(example):
    assert run(example("KeyGeneration"), "ML-KEM key pair: .*\n").count(": ok") == 3


def test_certificate_mode(example):
    run(example("CertificateMode", "--mode", "certificate"), "Refill: ok")


def test_runtime_credentials(example, server):
    line = server.enroll().encode()
    typed = f'{line[:-3]}\r\n "{line}"\r\n'
    sketch = example("RuntimeCredentials", enroll=False)
    run(sketch, "Paste.*cut or mistyped.*Credentials: ok.*Refill: ok", typed=typed)


def test_local_qrng(example):
    sketch = example("LocalQrng", enroll=False)
    run(sketch, "Start-up tests: local source unreadable")
    (sketch / "driver.cpp").write_text(
        "#include <sys/random.h>\n"
        "bool readQrngPacket(unsigned char* packet) { return getrandom(packet, 16, 0) == 16; }\n"
    )
    run(sketch, "Start-up tests: ok.*Rolled [1-6]")


def test_self_test(example):
    output = run(example("SelfTest"), "Self-test done.*\n")
    assert output.endswith("Self-test done: 0 failed\n"), output
    assert output.count("pass") == 11


def test_missing_flags_give_one_error(example):
    sketch = example("Basic", enroll=False)
    (sketch / "build_opt.h").unlink()
    result = subprocess.run([RUN, sketch], capture_output=True, text=True)
    errors = [line for line in result.stderr.splitlines() if ": error: " in line]
    assert result.returncode == 1
    assert len(errors) == 1
    assert "copy build_opt.h from examples/Basic" in errors[0]


def test_a_stale_wolfssl_is_named_and_makes_no_key(example):
    # The flag reaches the C++ files alone, as if wolfSSL had been compiled before it was added.
    sketch = example("KeyGeneration")
    command = [RUN, sketch, "--core=2", "--flags=-m32 -DHAVE_ALPN"]
    assert output_until(command, "\n", sketch.with_name("flash")).startswith("stale build")
