import argparse
import collections
import io
import math
import os
import re
import sys
import threading

import pytest

from qeaas.cli import check
from qeaas.entropy import SourceError, reader

from .helpers import BLOCK, NO_HARDWARE, STUCK, bell_curve, noise


@pytest.fixture
def run(capsys):
    def run(*arguments):
        parser = argparse.ArgumentParser()
        check.add_arguments(parser)
        code = check.run(parser.parse_args(map(str, arguments)))
        return code, capsys.readouterr().out

    return run


@pytest.fixture
def capture(tmp_path):
    def write(data):
        (tmp_path / "capture.bin").write_bytes(data)
        return tmp_path / "capture.bin"

    return write


@pytest.mark.parametrize(
    ("make", "flags", "verdict"),
    [
        (lambda: noise(200_000), [], "PASS at a claim of 7"),
        (lambda: bell_curve(100_000), [], "FAIL at a claim of 7: it failed the most-common-value"),
        (lambda: bell_curve(100_000), ["--min-entropy", 5], "PASS at a claim of 5"),
        (lambda: bytes(100_000), [], "FAIL at a claim of 7: it failed the repetition"),
        (lambda: noise(2 * BLOCK) + bytes(7), [], "FAIL at a claim of 7: it failed the repetition"),
        (lambda: noise(100_000) * 2, [], "FAIL at a claim of 7: it failed the loop"),
        (lambda: noise(BLOCK) + bell_curve(60_000), [], "FAIL at a claim of 7: it failed the most"),
    ],
)
def test_a_file_gets_the_standards_estimate_and_a_verdict(run, capture, make, flags, verdict):
    data = make()
    code, output = run(capture(data), *flags)
    assert verdict in output
    assert code == verdict.startswith("FAIL")
    p = collections.Counter(data).most_common(1)[0][1] / len(data)
    expected = -math.log2(min(1, p + 2.576 * math.sqrt(p * (1 - p) / (len(data) - 1))))
    assert float(re.search(r"estimate (\d\S+)", output)[1]) == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize("size", [0, 1, BLOCK - 1])
def test_a_short_file_gets_no_verdict(run, capture, size):
    with pytest.raises(SourceError, match="needs at least 65,536"):
        run(capture(noise(size)))


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["absent.bin"], "cannot read absent.bin: No such file"),
        (["."], "Is a directory"),
        (["auto"], "found no Quantis"),
        (["quantis:usb"], "unknown source"),
        (["os", "--min-entropy", 8], "--min-entropy must be"),
    ],
)
def test_bad_input_is_explained(run, arguments, text):
    with pytest.raises(SourceError, match=text):
        run(*arguments)


def test_the_os_pool_passes_but_is_not_called_hardware(run):
    code, output = run("os")
    assert code == 0
    assert "not a hardware source" in output


def test_a_bare_device_path_is_taken_as_a_source(run):
    assert run("/dev/zero")[0] == 1
    assert "kernel's own random device" in run("/dev/urandom")[1]


def test_a_pipe_is_read_to_its_end_and_the_other_way_is_named(run, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[noise(100_000)], daemon=True).start()
    code, output = run(pipe)
    assert (code, "100,000 bytes" in output, f"device:{pipe}" in output) == (0, True, True)


def test_a_fifo_passes_and_fails_when_silent(run, fifo, monkeypatch):
    code, output = run(fifo.spec)
    assert (code, "1,048,576 bytes" in output) == (0, True)
    monkeypatch.setattr(reader, "STALL_SECONDS", 0.1)
    fifo.produce = lambda size: b""
    code, output = run(fifo.spec)
    assert (code, "stalled" in output) == (1, True)


@pytest.mark.parametrize(
    ("output", "code", "text"),
    [(0, 0, "PASS at a claim of 5"), (STUCK, 1, "repetition"), (NO_HARDWARE, 1, "no-hardware")],
)
def test_auto_judges_every_quantis(run, quantis, output, code, text):
    quantis.set(output=output)
    result = run("auto", "--quantis-library", quantis.path)
    assert result[0] == code
    assert all(word in result[1] for word in ("quantis:pci:0", "quantis:usb:0", text))


def test_a_terminal_gets_a_progress_bar(run, capture, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    run(capture(noise(200_000)))
    assert "/200k" in sys.stderr.getvalue()
