import argparse
import collections
import io
import json
import math
import os
import re
import sys
import threading

import pytest

from qeaas.cli import check
from qeaas.entropy import SourceError, pace
from qeaas.errors import QeaasError

from . import simulated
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
    monkeypatch.setattr(pace, "STALL_SECONDS", 0.1)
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


@pytest.mark.parametrize(
    ("source", "bits", "tests"),
    [
        (simulated.echoed(1), 0.99, {"neighbour", "near-lag", "any-lag", "checksum", "context"}),
        (simulated.sticky(97, 0.05), 4.22, {"any-lag"}),
        (simulated.markov(1, 2), 1.0, {"context"}),
        (simulated.stale(4096, 100_003), 4.6, {"loop"}),
        (simulated.sticky(1, 0.001), 7.63, None),
    ],
)
def test_the_lowest_estimate_is_near_the_truth_and_names_its_test(
    run, capture, source, bits, tests
):
    path = capture(simulated.capture(source, 1_000_000))
    code, output = run(path, "--json")
    report = json.loads(output)
    assert report["estimate"] == min(report["estimates"].values()) == pytest.approx(bits, abs=0.1)
    assert report["estimates"][report["test"]] == report["estimate"]
    assert tests is None or report["test"] in tests
    assert (code, report["passed"], report["bytes"]) == (bits < 7, bits > 7, 1_000_000)
    assert f"{report['estimate']:.4f} bits a byte, by the {report['test']} test" in run(path)[1]


@pytest.mark.parametrize("extra", [1, 30, 5000])
def test_a_sound_file_passes_however_short_its_last_block(run, capture, extra):
    assert run(capture(noise(BLOCK + extra)))[0] == 0


def test_a_fault_in_the_last_short_block_fails(run, capture):
    assert run(capture(noise(2 * BLOCK) + simulated.capture(simulated.echoed(1), 500)))[0] == 1


def test_the_saved_capture_is_the_raw_stream_that_was_judged(run, fifo, tmp_path):
    saved = tmp_path / "saved.bin"
    live = json.loads(run(fifo.spec, "--json", "--save", saved)[1])
    assert saved.read_bytes() == fifo.sent[: 1 << 20]
    assert json.loads(run(saved, "--json")[1])["estimates"] == live["estimates"]


def test_a_failing_source_is_saved_too(run, tmp_path):
    assert run("/dev/zero", "--save", tmp_path / "saved.bin")[0] == 1
    assert (tmp_path / "saved.bin").read_bytes() == bytes(1 << 20)


def test_saving_says_what_is_in_its_way(run, capture, quantis, tmp_path):
    path = capture(noise(BLOCK))
    for arguments, text in (
        ((path, "--save", path), "would overwrite"),
        ((path, "--save", tmp_path), "cannot write .* Is a directory"),
        (("os", "--save", "/dev/full"), "No space left"),
        (("auto", "--quantis-library", quantis.path, "--save", path), "one source"),
    ):
        with pytest.raises(QeaasError, match=text):
            run(*arguments)
    assert path.read_bytes() == noise(BLOCK)


def test_a_source_that_cannot_be_opened_still_gets_a_report(run, tmp_path):
    code, output = run(f"device:{tmp_path}/absent", "--json")
    report = json.loads(output)
    assert (code, report["passed"], report["estimate"]) == (1, False, None)
    assert "cannot open it" in report["failure"]
