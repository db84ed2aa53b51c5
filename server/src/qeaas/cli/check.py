"""`qeaas check`: test a source or a captured file."""

import argparse
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from qeaas.cli.options import add_settings, settings_from
from qeaas.entropy import SourceError, SourceSettings
from qeaas.entropy.assessment import assess, read_blocks
from qeaas.entropy.health import block_size, validate_claim
from qeaas.entropy.sources.base import Source
from qeaas.entropy.sources.specs import claim_for, is_spec, sources_for
from qeaas.settings import SPECS

SAMPLE_SIZE = 1_000_000  # what SP 800-90B asks for

_SETTINGS = (
    "min_entropy",
    "quantis_library",
    "upstream_token_file",
    "upstream_ca",
    "allow_classical",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="SPEC_OR_FILE", help=f"a file, or one of {SPECS}")
    add_settings(parser, _SETTINGS)


def run(args: argparse.Namespace) -> int:
    settings = SourceSettings.from_settings(settings_from(args))
    claim = Source.default_claim if settings.min_entropy is None else settings.min_entropy
    validate_claim(claim)
    target: str = args.target
    if target == "os":
        print("os: the operating system's pool, which is not a hardware source")
        size, count = _sample_shape(claim)
        passed = _judge((os.urandom(size) for _ in range(count)), size * count, claim)
    elif is_spec(target):
        passed = _check_sources(target, settings)
    elif Path(target).is_char_device():
        passed = _check_sources(f"device:{target}", settings)
    else:
        passed = _check_file(Path(target), claim)
    return 0 if passed else 1


def _sample_shape(claim: float) -> tuple[int, int]:
    size = block_size(claim)
    return size, math.ceil(SAMPLE_SIZE / size)


def _check_sources(spec: str, settings: SourceSettings) -> bool:
    sources = sources_for(spec, settings)
    if not sources:
        raise SourceError("found no Quantis; name it, as in quantis:usb:0, to learn why")
    verdicts = [_check_source(source, claim_for(source, settings)) for source in sources]
    return all(verdicts)


def _check_source(source: Source, claim: float) -> bool:
    size, count = _sample_shape(claim)
    try:
        print(f"{source.name}: {source.open()}")
        return _judge(read_blocks(source, size, count), size * count, claim)
    except SourceError as error:
        print(f"FAIL: {source.name}: {error}")
        return False


def _check_file(path: Path, claim: float) -> bool:
    """A file or a pipe is read to its end."""
    try:
        if path.is_fifo():  # said first, since opening waits for a writer
            print(f"Reading to the pipe's end. If it has none, check device:{path}", flush=True)
        with path.open("rb") as file:
            print(f"{path}: a capture")
            size = block_size(claim)
            return _judge(iter(lambda: file.read(size), b""), path.stat().st_size, claim)
    except OSError as error:
        raise SourceError(
            f"cannot read {path}: {error.strerror}; give a file, or one of {SPECS}"
        ) from error


def _judge(blocks: Iterable[bytes], total: int, claim: float) -> bool:
    result = assess(_with_progress(blocks, total), claim)
    print(f"{result.size:,} bytes; most-common-value estimate {result.estimate:.4f} bits a byte")
    if result.failure:
        print(f"FAIL at a claim of {claim:g}: it {result.failure}")
    else:
        print(f"PASS at a claim of {claim:g}. Tests find faults; they prove no unpredictability.")
    return result.failure is None


def _with_progress(blocks: Iterable[bytes], total: int) -> Iterator[bytes]:
    from tqdm import tqdm

    with tqdm(total=total or None, unit="B", unit_scale=True, leave=False, disable=None) as bar:
        for block in blocks:
            yield block
            bar.update(len(block))
