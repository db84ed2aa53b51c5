"""The formatters and linters on all code, and mypy on all Python but the tests."""

import os
import re
import subprocess

import pytest
from host_cache import ROOT
from repository import files
from wolfssl_library import wolfssl_library


def named(*suffixes):
    paths = [path for path in files() if path.suffix in suffixes and path.name != "build_opt.h"]
    return sorted(str(path.relative_to(ROOT)) for path in paths)


SCRIPTS = [
    name for name in named("") if (ROOT / name).read_bytes().startswith(b"#!/usr/bin/env py")
]
PYTHON = named(".py") + SCRIPTS


def check(*command, **environment):
    result = subprocess.run(
        command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("action", [["check"], ["format", "--diff"]], ids=lambda a: a[0])
def test_ruff(action):
    check("ruff", *action, "--no-cache", *PYTHON)


def test_mypy(tmp_path):
    # Scripts have no suffix and share names, so each needs a run of its own.
    modules = [name for name in named(".py") if name.startswith("extras/")]
    for names in (["server/src", *modules], *([script] for script in SCRIPTS)):
        check(
            *("mypy", "--strict", "--cache-dir", tmp_path, *names),
            MYPYPATH="server/src:extras/host:extras/bench",
        )


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_mypy_for_other_systems(tmp_path, system):
    check("mypy", "--strict", "--platform", system, "--cache-dir", tmp_path, "server/src")


def test_clang_format():
    check("clang-format", "--dry-run", "-Werror", *named(".h", ".c", ".cpp", ".ino"))


def test_no_number_ends_in_an_l_that_looks_like_a_one():
    suffix = re.compile(r"(?<![\w%.])(?:0x[\da-fA-F]+|\d[\d.]*)[uU]?l{1,2}[uU]?\b")
    assert suffix.findall("1l 0xFFul 2.0l 1UL %02lx u8l") == ["1l", "0xFFul", "2.0l"]
    for name in named(".h", ".c", ".cpp", ".ino"):
        assert suffix.findall((ROOT / name).read_text()) == [], name


def compiler_flags(name):
    if name.startswith(("extras/openssl-provider", "server")):
        return ["-std=gnu11"]
    options = ROOT / "examples/Benchmark/build_opt.h"  # the profile that leaves the least out
    flags = [
        *("-DARDUINO=10819", "-DESP32", "-DQENTROPY_WOLFCRYPT_BLAKE2S"),
        *("-DESP_ARDUINO_VERSION_MAJOR=3", '-DMBEDTLS_CONFIG_FILE="mbedtls/esp_config.h"'),
        *options.read_text().split(),
        *("-Isrc", "-Itest/device", "-Iextras/host/core", "-isystem", f"{wolfssl_library()}/src"),
    ]
    if name.startswith("extras/bench/rv32"):
        flags = [
            *("--target=riscv32-unknown-elf", "-march=rv32imc", "-nostdlibinc", "-fno-exceptions"),
            *("-Iextras/bench/rv32/std", "-Iextras/bench/rv32/core", *flags),
            *("-isystem", "/usr/lib/picolibc/riscv64-unknown-elf/include"),
        ]
    if name.startswith(("test/", "examples/")):
        # Templates that a file does not use, which are mostly the C++ library's, are passed over.
        # Ours are all read with the files of src/.
        flags += ["-fdelayed-template-parsing"]
    if name.startswith("test/unit"):
        flags += ["-UNO_WOLFSSL_SERVER"]
    if "OwnTls" in name:
        flags += ["-UWOLFSSL_NO_TLS12", "-Iexamples/Basic"]
    if name.endswith(".ino"):
        flags += ["-xc++", "-include", "Arduino.h"]
    return flags if name.endswith(".c") else [*flags, "-std=gnu++14"]


# CoapSimple needs a library that no registry here has.
@pytest.mark.parametrize(
    "name", [name for name in named(".c", ".cpp", ".ino") if "CoapSimple" not in name]
)
def test_clang_tidy(name):
    # The path analyser spends most of a minute in each file's GoogleTest macros.
    checks = ["--checks=-clang-analyzer-*"] if name.startswith("test/unit") else []
    check("clang-tidy", "--quiet", *checks, name, "--", *compiler_flags(name))
