"""The small set tells the compiler that a function of wolfSSL's does nothing. That must be true."""

import re
import subprocess

import pytest
from host_cache import ROOT
from wolfssl_library import wolfssl_library

from qeaas.sketch.flags import build_options

IDLE = "wolfSSL_load_error_strings"


def test_the_function_in_place_of_logging_is_empty():
    assert f"-DWOLFSSL_MSG(text)={IDLE}()" in build_options("small").split()
    source = re.sub(r"/\*.*?\*/", "", (wolfssl_library() / "src/src/ssl.c").read_text(), flags=re.S)
    assert re.search(rf"void {IDLE}\(void\)\s*{{\s*}}", source)


@pytest.mark.parametrize("compiler", ["gcc", "xtensa-lx106-elf-gcc"])
def test_no_call_to_it_is_left_and_nothing_warns(compiler):
    source = wolfssl_library() / "src"
    folders = [source, ROOT / "extras/host/core"]
    if compiler != "gcc":
        folders.insert(1, ROOT / "extras/bench/rv32/std")
    command = [
        *(
            compiler,
            "-DARDUINO=10819",
            "-DESP32",
            "-DESP_PLATFORM",
            "-std=gnu99",
            "-Wall",
            "-Werror=all",
        ),
        *(*build_options("small").split(), *(f"-I{folder}" for folder in folders)),
        *("-Os", "-S", "-o-", source / "src/keys.c"),
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "SetKeysSide" in result.stdout
    assert IDLE not in result.stdout
