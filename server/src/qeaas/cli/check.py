"""`qeaas check`: test a source or a captured file."""

import argparse
import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from qeaas.cli.options import add_settings, settings_from, typed
from qeaas.entropy import SourceError, SourceSettings
from qeaas.entropy.capture import read_blocks, saving
from qeaas.entropy.claims import block_size, validate_claim
from qeaas.entropy.sources.base import Source
from qeaas.entropy.sources.specs import claim_for, is_spec, sources_for
from qeaas.settings import SPECS, file_path

if TYPE_CHECKING:
    from qeaas.entropy.assessment import Assessment

SAMPLE_SIZE = 1_000_000  # what SP 800-90B asks for

_REPORT_VERSION = 1
_SETTINGS = (
    "min_entropy",
    "quantis_library",
    "upstream_token_file",
    "upstream_ca",
    "upstream_cert",
    "upstream_key",
    "upstream_type",
    "upstream_allow_classical",
    "allow_classical",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="SPEC_OR_FILE", help=f"a file, or one of {SPECS}")
    parser.add_argument(
        "--json", action="store_true", help="print a report, as one line of JSON for each source"
    )
    parser.add_argument(
        "--save", metavar="FILE", type=typed(file_path), help="keep the raw bytes, for NIST's tool"
    )
    add_settings(parser, _SETTINGS)


def run(args: argparse.Namespace) -> int:
    settings = SourceSettings.from_settings(settings_from(args))
    claim = Source.default_claim if settings.min_entropy is None else settings.min_entropy
    validate_claim(claim)
    checker = _Checker(args.json, args.save)
    target: str = args.target
    if target == "os":
        passed = checker.check_os_pool(claim)
    elif is_spec(target):
        passed = checker.check_sources(target, settings)
    elif Path(target).is_char_device():
        passed = checker.check_sources(f"device:{target}", settings)
    else:
        passed = checker.check_file(Path(target), claim)
    return 0 if passed else 1


@dataclass
class _Subject:
    name: str
    claim: float
    description: str | None = None
    tested: str | None = None


@dataclass(frozen=True)
class _Checker:
    as_json: bool
    save: Path | None

    def check_os_pool(self, claim: float) -> bool:
        what = "the operating system's pool, which is not a hardware source"
        size, count = _sample_shape(claim)
        blocks = (os.urandom(size) for _ in range(count))
        return self._judge(_Subject("os", claim, what), blocks, size * count)

    def check_sources(self, spec: str, settings: SourceSettings) -> bool:
        sources = sources_for(spec, settings)
        if not sources:
            raise SourceError("found no Quantis; name it, as in quantis:usb:0, to learn why")
        if self.save and len(sources) > 1:
            names = " or ".join(source.name for source in sources)
            raise SourceError(f"--save keeps the bytes of one source; name {names}")
        verdicts = [self._check_source(source, claim_for(source, settings)) for source in sources]
        return all(verdicts)

    def check_file(self, path: Path, claim: float) -> bool:
        """A file or a pipe is read to its end."""
        try:
            if self.save and self.save.exists() and self.save.samefile(path):
                raise SourceError(f"--save would overwrite {path}, which is the file to check")
            if path.is_fifo():  # said first, since opening waits for a writer
                self._say(f"Reading to the pipe's end. If it has none, check device:{path}")
            with path.open("rb") as file:
                size = block_size(claim)
                blocks = iter(lambda: file.read(size), b"")
                subject = _Subject(str(path), claim, "a capture")
                return self._judge(subject, blocks, path.stat().st_size)
        except OSError as error:
            raise SourceError(
                f"cannot read {path}: {error.strerror}; give a file, or one of {SPECS}"
            ) from error

    def _check_source(self, source: Source, claim: float) -> bool:
        subject = _Subject(source.name, claim)
        size, count = _sample_shape(claim)
        try:
            subject.description = source.open()
            subject.tested = source.tested
            with closing(read_blocks(source, size, count)) as blocks:
                return self._judge(subject, blocks, size * count)
        except SourceError as error:
            self._say(f"FAIL: {source.name}: {error}")
            self._report(subject, None, str(error))
            return False

    def _judge(self, subject: _Subject, blocks: Iterable[bytes], total: int) -> bool:
        from qeaas.entropy.assessment import assess  # numpy is slow to import

        self._say(f"{subject.name}: {subject.description}")
        if subject.tested:
            self._say(f"Testing {subject.tested}.")
        if self.save:
            blocks = saving(blocks, self.save)
        result = assess(_with_progress(blocks, total), subject.claim)
        common, lowest = result.most_common_value, result.estimates[result.lowest]
        self._say(f"{result.size:,} bytes; most-common-value estimate {common:.4f} bits a byte")
        self._say(f"Lowest estimate: {lowest:.4f} bits a byte, by the {result.lowest} test")
        at_claim = f"at a claim of {subject.claim:g}"
        if result.failure:
            self._say(f"FAIL {at_claim}: it {result.failure}")
        else:
            self._say(f"PASS {at_claim}. Tests find faults; they prove no unpredictability.")
        self._report(subject, result, result.failure)
        return result.failure is None

    def _say(self, line: str) -> None:
        if not self.as_json:
            print(line, flush=True)

    def _report(self, subject: _Subject, result: "Assessment | None", failure: str | None) -> None:
        if self.as_json:
            report = {
                "version": _REPORT_VERSION,
                **vars(subject),
                "passed": failure is None,
                "failure": failure,
                "bytes": result and result.size,
                "estimate": result and result.estimates[result.lowest],
                "test": result and result.lowest,
                "estimates": result.estimates if result else {},
            }
            print(json.dumps(report), flush=True)


def _sample_shape(claim: float) -> tuple[int, int]:
    size = block_size(claim)
    return size, math.ceil(SAMPLE_SIZE / size)


def _with_progress(blocks: Iterable[bytes], total: int) -> Iterator[bytes]:
    from tqdm import tqdm

    with tqdm(total=total or None, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        for block in blocks:
            yield block
            bar.update(len(block))
