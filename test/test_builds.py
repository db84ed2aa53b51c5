"""What builds, what must not, and what each kind of sketch links."""

import os
import re
import shutil
import subprocess

import pytest
from host_cache import ROOT
from running import output_until
from sketch_builder import build
from support.commands import succeeds
from web_server import tls12_server
from wolfssl_library import wolfssl_library

from qeaas.sketch.flags import build_options

RUN = ROOT / "extras/host/run"
HOST = (
    "-DARDUINO=10819",
    "-DESP32",
    "-DESP_ARDUINO_VERSION_MAJOR=3",
    "-DQENTROPY_WOLFCRYPT_BLAKE2S",
)


def errors(text):
    return [line for line in text.splitlines() if ": error: " in line]


def preprocess(source, *flags):
    folders = (ROOT / "src", ROOT / "extras/host/core", wolfssl_library() / "src")
    command = ["g++", "-E", "-xc++", *HOST, *flags, *(f"-I{folder}" for folder in folders)]
    command += [*build_options("default").split(), ROOT / "src" / source, "-o", os.devnull]
    return errors(subprocess.run(command, capture_output=True, text=True).stderr)


@pytest.mark.parametrize(
    ("version", "flags", "expected"),
    [
        (0x05008002, (), "too old"),
        (0x05008004, (), None),
        (0x05009004, (), "-DQENTROPY_ALLOW_UNTESTED_WOLFSSL"),
        (0x05009004, ("-DQENTROPY_ALLOW_UNTESTED_WOLFSSL",), None),
    ],
)
def test_an_untested_wolfssl_is_a_compile_error(tmp_path, version, flags, expected):
    (tmp_path / "wolfssl").mkdir()
    (tmp_path / "wolfssl/version.h").write_text(f"#define LIBWOLFSSL_VERSION_HEX {version}\n")
    # Without the allowance that the Linux core gives to a newer wolfSSL than its own.
    settings = (wolfssl_library() / "src/user_settings.h").read_text()
    (tmp_path / "user_settings.h").write_text(settings.replace("QENTROPY_ALLOW", "UNUSED"))
    found = preprocess("QEntropy/dtls/Wolfssl.cpp", f"-I{tmp_path}", *flags)
    assert [expected in error for error in found] == ([True] if expected else [])


@pytest.mark.parametrize(
    ("header", "accepted"),
    [
        ("MAJOR 3\n#define MBEDTLS_ENTROPY_HARDWARE_ALT", True),
        ("MAJOR 3", False),
        ("MAJOR 4\n#define MBEDTLS_ENTROPY_HARDWARE_ALT", False),
    ],
)
def test_an_mbedtls_without_the_hook_is_a_compile_error(tmp_path, header, accepted):
    (tmp_path / "mbedtls").mkdir()
    (tmp_path / "mbedtls/version.h").write_text(f"#define MBEDTLS_VERSION_{header}\n")
    found = preprocess("QEntropySystem.h", f"-I{tmp_path}")
    assert ["would not draw on the pool" in error for error in found] == (
        [] if accepted else [True]
    )


def test_a_sketch_links_only_what_it_names(tmp_path):
    def symbols(sketch):
        return subprocess.check_output(["nm", "-C", build(sketch, ["-Werror"], core=2)], text=True)

    local = symbols(ROOT / "examples/LocalQrng")
    assert "qentropy::detail::Pool::draw" in local
    assert not re.search("coap::|Session::|wolfSSL_connect|Dtls13|(?i:mlkem)", local)

    sketch = shutil.copytree(ROOT / "examples/Https", tmp_path / "Https")
    source = sketch / "Https.ino"
    source.write_text(source.read_text().replace("QEntropySystem.h", "QEntropy.h"))
    plain = symbols(sketch)
    assert " T mbedtls_hardware_poll" in plain
    assert not re.search("drawForSystem|qentropyMbedtls|randombytes", plain)


@pytest.mark.parametrize("profile", ["default", "mutual", "small", "kem_hybrid"])
def test_wolfssls_xtensa_branches_compile_as_core_2_would(profile):
    source = wolfssl_library() / "src"
    folders = (source, ROOT / "extras/bench/rv32/std", ROOT / "extras/host/core")
    command = [
        *("xtensa-lx106-elf-gcc", "-DHAVE_CONFIG_H", "-DESP_PLATFORM"),
        *(*HOST, "-std=gnu99", "-Wall", "-Werror=all", *build_options(profile).split()),
        *(f"-I{folder}" for folder in folders),
        *("-Os", "-c", "-o", os.devnull),
    ]
    # settings.h picks the small curves for Xtensa. These are the files that look at its choice.
    choice = re.compile(r"__xtensa__|(CURVE|ED)(25519|448)_SMALL")
    files = [path for path in source.glob("wolfcrypt/src/*.c") if choice.search(path.read_text())]
    assert source / "wolfcrypt/src/fe_low_mem.c" in files
    for path in files:
        result = subprocess.run([*command, path], capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, ""), path


def test_the_manuals_flags_keep_tls_1_2_and_rsa_for_the_sketch(tmp_path, server):
    (flags,) = re.findall(r"^    (-U.*)$", (ROOT / "extras/docs/building.md").read_text(), re.M)
    sketch = shutil.copytree(ROOT / "test/device/OwnTls", tmp_path / "OwnTls")
    (sketch / "build_opt.h").write_text(flags)
    succeeds("enroll", tmp_path.name, "--state", server.state, "--sketch", sketch)
    with tls12_server(tmp_path) as (port, ca):
        typed = f"{port}\n{ca}~"
        command = [RUN, sketch, "--core=2", "--flags=-m32"]
        output = output_until(command, "Refill: .*\n", tmp_path / "flash", typed=typed)
    assert re.fullmatch(r"TLSv1.2 ECDHE-RSA-\S+\nRefill: ok\n", output)
